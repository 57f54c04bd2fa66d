"""One renderer for each format. The user's text reaches each only as data."""
