"""The encrypted vault: its index, its keys, and one file for each subject."""
