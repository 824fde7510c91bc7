"""A repository's own checks: its tasks, the plan, the receipts of their runs, and the verdict."""
