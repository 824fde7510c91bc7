"""What agents did and spent for one project or standalone task, in a stream of its own.

The stream names prompts and replies by blob, and is never published.
"""
