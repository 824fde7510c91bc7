"""The models of a profile, and one request to one of them."""
