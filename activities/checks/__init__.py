"""Reads a repository's source, runs its checks in the sandbox, and keeps their receipts."""
