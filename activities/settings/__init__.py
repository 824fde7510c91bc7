"""The tables of a profile, one module each."""
