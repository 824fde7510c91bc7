"""Reads a run's scores from its metrics file and log, and checks that it finished."""
