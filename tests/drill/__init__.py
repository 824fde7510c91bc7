"""A campaign of faults against a lab on loopback: `make drill`."""
