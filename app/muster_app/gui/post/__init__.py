"""The window of a post."""
