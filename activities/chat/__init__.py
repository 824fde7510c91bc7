"""`dsh_scholar`: the one conversational entry, for hosts and the console."""
