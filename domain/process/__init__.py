"""How a project moves from a question to a release: its commands, events and phases."""
