"""Finds and pins programs, environments and data, on the machine where they are."""
