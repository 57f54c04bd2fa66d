"""The people who take part: registration, consent and rosters."""
