"""The kinds of report, and the function that builds any of them."""
