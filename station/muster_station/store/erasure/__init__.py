"""Erasing a person from every file, and listing what is out of reach."""
