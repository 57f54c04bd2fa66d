"""The parts of a report that only some studies have."""
