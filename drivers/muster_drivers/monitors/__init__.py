"""Drivers that read the outcomes of closed devices."""
