"""Looking after a study's data: backups, erasure, and the copies for other stations."""
