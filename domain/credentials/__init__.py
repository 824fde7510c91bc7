"""The rules that tell a credential from ordinary text, and a file of credentials from others."""
