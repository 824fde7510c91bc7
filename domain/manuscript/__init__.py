"""The manuscript as a document model, composed from a project, and the rules of review."""
