"""read -> ground -> { reproduce, join } -> witnesses -> triage. `check` and the service run the same steps."""
