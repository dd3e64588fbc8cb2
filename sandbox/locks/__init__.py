"""A repository's lock files: which one serves a file, and what the image with its packages is called.

The name comes from the repository's files alone, so a worker needs no record of what was built.
"""
