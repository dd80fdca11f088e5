"""Options, from flags and from flipwatch.toml."""
