"""Rubric gates: score a result or a report by deterministic evidence."""
