"""Keeps credentials out of all that a bundle publishes: files, logs and the event log."""
