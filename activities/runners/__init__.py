"""Runs one attempt at a job on this machine, detached from the worker."""
