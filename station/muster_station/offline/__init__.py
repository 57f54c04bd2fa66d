"""Offline evaluation (clause 6): its rules, where its samples come from, and its engine."""
