"""Describe a change to a file: its lines, its fingerprints, and how to apply it."""
