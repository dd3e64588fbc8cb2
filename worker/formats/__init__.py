"""Submissions in, results out: one module a format."""
