"""The search for an input on real bugs of released packages, each given only as its place and its exception's name.

Each is tried on the release that has it and on the one that fixed it. The exit status is 1 if a fixed release is
REPRODUCED, and 2 if a release could not be downloaded or checked. Needs Docker, and the indexes from which
`check` installs each release's environment.
"""

import argparse
import json
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import releases

BUGS = tomllib.loads(Path(__file__).with_name("search_bugs.toml").read_text(encoding="utf-8"))
# Outside the work tree, so that `check` reads each release as a folder of its own.
CACHE = Path.home() / ".cache" / "prooftier-releases"
SIDES = ("buggy", "fixed")


class Unchecked(Exception):
    """`prooftier check` gave no result, or had no sandbox."""


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", metavar="N", help="the time for each search; by default that of `check`")
    parser.add_argument("--only", metavar="NAME", action="append", choices=BUGS, help="this bug alone; may be repeated")
    parser.add_argument("--confirm", action="store_true", help="run each bug's known call in place of the search")
    return parser.parse_args()


def check(bug, side, options):
    """The finding as `prooftier check` judged it on one of the bug's two releases."""
    release = bug[side]
    folder = releases.source(bug["package"], release["version"], release["sha256"], CACHE)
    known = {"script": bug["call"], "workdir": bug.get("workdir")} if options.confirm else {}
    probe = {"expect": {"raises": bug["raises"]}} | known
    finding = release["place"] | {"title": "This code can fail", "probe": probe}
    words = ["prooftier", "check", "-", "--repo", folder, "--sandbox", "docker", "--format", "json"]
    words += ["--search-seconds", options.seconds] if options.seconds else []
    done = subprocess.run(words, input=json.dumps([finding]), stdout=subprocess.PIPE, text=True)
    if done.returncode not in (0, 1) or not done.stdout:
        raise Unchecked(f"`prooftier check` exited with {done.returncode}")
    judged = json.loads(done.stdout)["findings"][0]
    # A fixed release on which nothing ran must not count as one on which nothing was found.
    if judged["reproduction"]["outcome"] == "not_run":
        raise Unchecked(judged["reproduction"]["reason"])
    return judged


def is_reproduced(finding):
    return finding["tier"] == "REPRODUCED"


def is_gone(bug, finding):
    """Not being REPRODUCED is too little: the call could still raise, on another line."""
    runs = (finding["reproduction"]["attempt"] or {}).get("runs")
    if not runs:
        return False
    if "instead" in bug:
        return (runs[0]["exception"] or {}).get("name") == bug["instead"]
    return runs[0]["exit_status"] == 0


def describe(finding):
    reproduction = finding["reproduction"]
    proofs = [each["evidence"]["probe"] for each in finding["witnesses"] if "probe" in each["evidence"]]
    detail = json.dumps(proofs[0].get("script", proofs[0])) if proofs else reproduction["reason"]
    return f"{reproduction['outcome']:<14} {reproduction['code']:<22} {detail}"


def print_totals(judged):
    for side in SIDES:
        findings = [pair[side] for pair in judged.values()]
        codes = Counter(finding["reproduction"]["code"] for finding in findings if not is_reproduced(finding))
        print(f"\nREPRODUCED on the {side} release: {sum(map(is_reproduced, findings))} of {len(findings)}")
        for code, count in codes.most_common():
            print(f"  {count:>3} {code}")


def main():
    options, judged = arguments(), {}
    for name in options.only or BUGS:
        bug = BUGS[name]
        print(f"{name}: {bug['raises']}", flush=True)
        try:
            judged[name] = {side: check(bug, side, options) for side in SIDES}
        except (releases.Unavailable, Unchecked) as error:
            print(f"{name} could not be tried: {error}", file=sys.stderr)
            return 2
        for side, finding in judged[name].items():
            print(f"  {side} {bug[side]['version']:<10} {describe(finding)}", flush=True)
    print_totals(judged)
    wrong = [name for name, pair in judged.items() if is_reproduced(pair["fixed"])]
    if options.confirm:
        wrong = [
            name
            for name, pair in judged.items()
            if not (is_reproduced(pair["buggy"]) and is_gone(BUGS[name], pair["fixed"]))
        ]
    if wrong:
        print(f"\n{'Not confirmed' if options.confirm else 'REPRODUCED though fixed'}: {', '.join(wrong)}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
