"""Builds the sandbox images: one a language, and one with the packages of each lock file.

Nothing here runs during a review. Only these builds have a network.
"""
