"""The experimenter's view: a study's results while it runs, worked out in another process."""
