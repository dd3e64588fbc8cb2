"""The ways to read a quote, from the literal to the tolerant."""
