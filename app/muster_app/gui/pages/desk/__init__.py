"""The front desk: check-in, appointments, and putting the record right."""
