"""The ways to confine a command: a sandbox, a container, or not at all."""
