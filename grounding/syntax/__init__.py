"""What the syntax tree says about a place in a file."""
