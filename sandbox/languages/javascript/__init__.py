"""JavaScript and TypeScript probes."""
