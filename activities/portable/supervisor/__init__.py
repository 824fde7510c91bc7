"""The process that watches one attempt and outlives the worker.

One is forked for every job, so it imports little and stays small.
"""
