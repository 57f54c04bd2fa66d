"""The rows of study.db, by topic."""
