"""Finding what is wrong with a plan, and saying it."""
