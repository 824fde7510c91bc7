"""What agents can do, each tool defined once for our agents and for hosts."""
