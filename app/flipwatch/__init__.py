"""Supervise long coding-agent runs."""
