"""Choosing a driver and trying it, for the wizard and the Plan page."""
