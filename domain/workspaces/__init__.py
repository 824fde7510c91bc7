"""A private copy of some files that an agent changes. Its state is a `Tree`, and no more."""
