"""Turn files, processes and the working tree into events."""
