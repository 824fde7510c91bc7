"""The tools of agents, each defined once for our own agents and for MCP hosts."""
