"""What `muster verify` checks."""
