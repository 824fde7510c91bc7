"""Small data-analysis tasks, each with a trap that its README gives away."""
