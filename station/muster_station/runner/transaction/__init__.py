"""Running one transaction: prompts, judging, and recording."""
