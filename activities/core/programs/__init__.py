"""Finds the programs that the product needs, and fetches those that are missing."""
