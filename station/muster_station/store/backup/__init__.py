"""Backups, and what they check before they replace anything."""
