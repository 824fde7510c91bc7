"""What belongs to a whole installation: its tokens, fixtures and lab hosts."""
