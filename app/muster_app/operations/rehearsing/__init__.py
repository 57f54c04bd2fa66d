"""Studies whose crew is made up."""
