"""Writing a repository's lock file, and proving a finding in it through the command line."""

import json
import os
import re
import secrets
import shlex
import subprocess

from tests.worker import shop
from tests.worker.shop import prooftier


def environment(**settings):
    """With the back end that the test's fixture chose."""
    return shop.environment(PROOFTIER_SANDBOX=os.environ.get("PROOFTIER_SANDBOX", "auto"), **settings)


def tool(folder, *command, **settings):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=environment(**settings))
    assert done.returncode == 0, done.stdout + done.stderr


def new_name():
    """No environment with a package or project of this name is in the cache."""
    return f"p{secrets.token_hex(6)}"


def check(repo, path, line, probe, *flags, **settings):
    findings = json.dumps([{"id": "f", "path": path, "line": line, "title": "Fails", "probe": probe}])
    words = ("check", "-", "--repo", repo, "--format", "json", *flags)
    done = prooftier(*words, input=findings, env=environment(**settings))
    assert done.returncode in (0, 1), done.stderr
    return done


def checked(*arguments, **settings):
    return json.loads(check(*arguments, **settings).stdout)


def proof(*arguments, **settings):
    """With the evidence, whether or not it earned the tier."""
    [finding] = checked(*arguments, **settings)["findings"]
    said, witnesses = finding["reproduction"], finding["witnesses"]
    return said | {"evidence": said["attempt"] or (witnesses and witnesses[-1]["evidence"])}


def proved(*arguments, **settings):
    """The evidence."""
    said = proof(*arguments, **settings)
    assert said["outcome"] == "reproduced", said["reason"]
    return said["evidence"]


def follow_remedy(said, **settings):
    command = re.search("`prooftier (images build .*?)`", said["reason"])
    assert command, said["reason"]
    done = prooftier(*shlex.split(command[1]), env=environment(**settings))
    assert done.returncode == 0, done.stderr
    return done


def failure(done, status=3):
    """The last line of a build that gave up."""
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (status, "", False), done.stderr
    return done.stderr.splitlines()[-1]
