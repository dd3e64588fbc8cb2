"""The pipeline over the ledger: what is taken in, the work that it makes owed, and results."""
