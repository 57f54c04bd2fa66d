"""Fingerprint readers, and prints that belong to nobody."""
