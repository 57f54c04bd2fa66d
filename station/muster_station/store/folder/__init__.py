"""A study's folder: which files it has, and how they are written safely."""
