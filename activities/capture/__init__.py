"""Pins a study folder: its code, data and environment."""
