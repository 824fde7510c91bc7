"""The values, errors and small rules that every subject shares."""
