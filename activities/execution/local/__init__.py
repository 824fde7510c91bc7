"""Runs attempts on this machine."""
