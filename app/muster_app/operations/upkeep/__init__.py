"""Looking after a study's data: backups, erasure, repair, and the stations' copies."""
