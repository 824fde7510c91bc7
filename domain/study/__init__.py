"""The things that a study is made of: its file, plan, contracts, jobs, gates and results."""
