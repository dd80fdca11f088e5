"""Move an agent to a fresh context, with a handoff."""
