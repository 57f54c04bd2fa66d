"""The Crew page: who takes part."""
