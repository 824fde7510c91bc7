"""The durable order of work, as Temporal workflows."""
