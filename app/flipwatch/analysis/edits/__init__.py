"""Each file's edits, and whether they flip between designs."""
