"""From runs to verdicts: the statistics, and the rules on what may count as evidence."""
