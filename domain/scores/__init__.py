"""How a score is read from what a job printed, and when it cannot be trusted."""
