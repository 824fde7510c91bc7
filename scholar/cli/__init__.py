"""The scholar command, a thin client of the API."""
