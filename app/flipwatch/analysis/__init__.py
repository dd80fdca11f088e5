"""The fold: everything known about a run, from its events alone."""
