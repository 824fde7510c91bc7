"""Every Temporal activity, one module for each subject."""
