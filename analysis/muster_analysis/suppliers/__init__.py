"""What one supplier may read of a study that also tested its rivals."""
