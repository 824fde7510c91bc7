"""Pins the code, data and environment of a folder, and keeps credentials out of them."""
