"""Finding what is plugged in, and picking one device among it."""
