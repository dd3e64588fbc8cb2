"""One module for each language that probes can be written in."""
