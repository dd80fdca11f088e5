"""Follow a log as it grows, and turn its rows into events."""
