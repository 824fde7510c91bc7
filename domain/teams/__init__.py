"""Expert teams: who is on one, how its review proceeds, and what the verdict is."""
