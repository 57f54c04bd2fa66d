"""Statistics on plain arrays. Nothing here knows of a study.

Modules here write `import scipy`, which loads `scipy.special` at its first use. Importing that by
name would double the time of the commands that do not need it.
"""
