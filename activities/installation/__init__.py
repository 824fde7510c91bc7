"""An opened home: its record, blobs and keys, its jobs' files, and its place in a lab."""
