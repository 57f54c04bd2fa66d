"""The front desk: check-in, corrections, a subject's history, and recovery after a kill."""
