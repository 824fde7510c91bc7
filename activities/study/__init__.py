"""Reads a study folder, and pins it as a submission."""
