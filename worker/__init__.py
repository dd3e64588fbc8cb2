"""All that knows of tiers."""
