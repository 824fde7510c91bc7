"""The plugin for DeepSeek Harness (DSH), and what puts it into a profile."""
