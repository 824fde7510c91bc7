"""`dsh_scholar`: the one conversational entry, for MCP hosts and the console."""
