"""Reviewing the ground truth: finding suspects, queueing them, and showing their samples."""
