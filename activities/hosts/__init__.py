"""Several machines that run jobs from one record."""
