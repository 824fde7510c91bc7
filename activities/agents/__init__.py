"""Durable agents: each model request and tool call is committed before the next is made."""
