"""What our engineer and a host's agent share, as they build an experiment on a repository."""
