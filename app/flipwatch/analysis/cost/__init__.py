"""What a run cost, and what it would have cost under other limits or with rotation."""
