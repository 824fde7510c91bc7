"""The places that are searched: one module for each protocol."""
