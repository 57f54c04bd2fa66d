"""The start of a visit: consent, the briefing, and time to settle."""
