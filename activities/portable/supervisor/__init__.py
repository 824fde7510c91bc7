"""The process that watches one attempt and outlives the worker.

It starts once for every job, so it imports nothing but the quickest parts of the standard library.
"""
