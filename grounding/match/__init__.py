"""Finding a quote in one file."""
