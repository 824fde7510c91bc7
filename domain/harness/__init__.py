"""Harness²: improves the harness around a frozen model, for one task, by running it."""
