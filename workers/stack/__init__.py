"""The local stack: Temporal, a worker and the API under one supervisor."""
