"""The agent under supervision: one that we launched, or one that we attached to."""
