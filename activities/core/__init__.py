"""What every subject of the activities shares: messages, failures, programs and languages."""
