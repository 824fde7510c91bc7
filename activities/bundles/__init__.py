"""Writes a bundle, and checks one with no stack, home or network."""
