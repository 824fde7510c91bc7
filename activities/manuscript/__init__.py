"""Builds, reviews and exports the manuscript."""
