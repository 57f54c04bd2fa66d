"""Mending a study whose files are damaged, missing or of different ages, from its other copies."""
