"""The Review page, and the viewer in which verdicts are given."""
