"""Test schemes: `judging` holds a study against a profile, and `sizing` plans a study for one."""
