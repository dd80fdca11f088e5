"""Which agents are running, and which session each one writes."""
