"""What people are shown of a project's history and of its agents' work.

Only `conversations` gives out what a prompt, a reply or a tool said.
"""
