"""Importing a lab's list of people from CSV or a spreadsheet."""

from muster_station.crew.roster.importing import RosterError, RosterPreview, apply, preview
from muster_station.crew.roster.mapping import RosterMapping

__all__ = ["RosterError", "RosterMapping", "RosterPreview", "apply", "preview"]
