from hypothesis import settings

# Property tests are seeded, so that a failure is the same on every machine.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
