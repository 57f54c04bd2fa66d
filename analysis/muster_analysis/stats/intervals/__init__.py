"""The interval of a rate. `methods` has the table of methods."""
