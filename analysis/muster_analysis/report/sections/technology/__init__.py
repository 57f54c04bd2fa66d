"""The technology report (6.4.5), and the offline section of a scenario report."""
