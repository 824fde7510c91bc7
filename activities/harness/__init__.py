"""Harness² runs: their folders, evidence and results."""
