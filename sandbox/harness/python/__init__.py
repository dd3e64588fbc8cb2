"""The harness for Python probes. It needs only the standard library of Python 3.9 or later.

Process 1 of the seal is `supervisor`. It rewrites the cited file and the probe once (`task`), then starts a new
interpreter for each run (`runner`). The runner leaves its notes in shared memory (`record`), where they outlive
`os._exit` and SIGKILL. Only the supervisor holds the line to the worker.

The runner's modules import next to nothing: that keeps a run quick, and leaves every name free for the repository.
"""
