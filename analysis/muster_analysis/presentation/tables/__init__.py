"""The tables of a scenario test's results. Each is built in one place."""
