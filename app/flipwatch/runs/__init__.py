"""Stored runs: their journals, the list of them, and the ways to follow and command one."""
