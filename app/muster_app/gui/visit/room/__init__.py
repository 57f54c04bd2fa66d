"""The room's conditions, along the foot of the console."""
