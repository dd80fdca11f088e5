"""Start, freeze and stop an agent's processes."""
