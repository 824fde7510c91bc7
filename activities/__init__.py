"""Every side effect: commits, jobs, typesetting and bundles."""
