"""What each command does to a project, by subject."""
