"""Does the cited code do what is claimed?"""
