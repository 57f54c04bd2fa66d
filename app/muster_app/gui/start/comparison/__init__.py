"""The wizard's steps that build a comparison from the user's own systems."""
