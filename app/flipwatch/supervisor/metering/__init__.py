"""Find the logs and the output that tell what a running agent spends."""
