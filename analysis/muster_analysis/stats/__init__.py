"""Statistics on plain arrays. Nothing here knows of a study."""
