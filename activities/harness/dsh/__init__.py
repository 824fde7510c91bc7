"""Rollouts of a harness run on DeepSeek Harness (DSH), inside our sandbox and budget."""
