"""Checks of a plan, of the equipment, and of a study's records."""
