"""The process that owns the agent, enforces the limits and writes the journal."""
