"""The Data page: backups, checking, erasure, the passphrase, and other stations."""
