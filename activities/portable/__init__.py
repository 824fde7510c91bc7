"""The code that also runs on a cluster: Python 3.9 and its standard library alone."""
