"""Expert teams on disk, and what they are given to review."""
