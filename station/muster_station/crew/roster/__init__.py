"""Importing a lab's list of people from CSV or a spreadsheet."""

from muster_station.crew.roster.importing import Preview, RosterError, apply, preview

__all__ = ["Preview", "RosterError", "apply", "preview"]
