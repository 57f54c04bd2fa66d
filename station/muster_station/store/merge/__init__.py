"""Splitting a study, and putting its copies' rows and vaults together."""
