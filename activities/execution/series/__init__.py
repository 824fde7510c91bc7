"""Metrics over time: reads series from what jobs print and write, and reduces each to a value."""
