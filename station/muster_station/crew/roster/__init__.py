"""Importing a lab's list of people from CSV or a spreadsheet."""

from muster_station.crew.roster.importing import RosterError, RosterPreview, apply, preview

__all__ = ["RosterError", "RosterPreview", "apply", "preview"]
