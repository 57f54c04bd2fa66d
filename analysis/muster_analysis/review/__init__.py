"""Finds what looks wrong in the ground truth. docs/review.md describes the method."""
