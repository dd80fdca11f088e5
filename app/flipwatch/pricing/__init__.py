"""Models' prices, and token counts for text."""
