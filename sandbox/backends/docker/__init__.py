"""The main back end: one container a finding."""
