"""The Plan page: editing, amending and rehearsing the plan."""
