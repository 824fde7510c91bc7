"""The study that `scholar demo` runs."""
