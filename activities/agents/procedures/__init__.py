"""The procedures of a research project: what agents do in each phase."""
