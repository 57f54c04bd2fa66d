"""What is measured of a system: rates, curves and times."""
