"""The authenticated HTTP API under /v2."""
