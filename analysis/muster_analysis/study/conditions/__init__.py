"""Planned conditions: each transaction's levels, their effects, and the balance of their order."""
