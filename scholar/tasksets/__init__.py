"""Task sets for `scholar harness eval`."""
