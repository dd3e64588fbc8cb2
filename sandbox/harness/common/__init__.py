"""The part of the harness that is the same in every language.

Process 1 of the seal is `supervisor`. It alone holds the line to the worker. A language gives it a `Runs` class, which
prepares a task once and then starts a new process for each run; `watch` keeps that process within the limits.
"""
