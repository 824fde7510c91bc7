"""Reads the works that a study may cite."""
