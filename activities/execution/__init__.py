"""Runs attempts at jobs, detached from the worker, and reads their results."""
