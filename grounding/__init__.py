"""Is the quoted code there?"""
