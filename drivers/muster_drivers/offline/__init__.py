"""Runs the offline engine's jobs in matcher processes, on every core or on a cluster."""
