"""Published works, how they are merged and ranked, and the ideas that draw on them."""
