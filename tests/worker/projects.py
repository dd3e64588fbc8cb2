"""Writing a repository's lock file, and proving a finding in it through the command line."""

import json
import subprocess

from tests.worker.shop import prooftier


def tool(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def checked(repo, path, line, probe, *flags):
    finding = {"id": "f", "path": path, "line": line, "title": "Fails", "probe": probe}
    done = prooftier("check", "-", "--repo", repo, "--format", "json", *flags, input=json.dumps([finding]))
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def proof(*arguments):
    return checked(*arguments)["findings"][0]["reproduction"]


def failure(done, status=3):
    """The last line of a build that gave up."""
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (status, "", False), done.stderr
    return done.stderr.splitlines()[-1]
