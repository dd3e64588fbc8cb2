"""A whole `prooftier check` of a large review against parsing the files that it cites. Run it with `make benchmark`."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from quotes import STYLES, download, make_quotes

FINDINGS = 10_000
ROUNDS = 5
PARSE_ONLY = """
import pathlib, sys, tree_sitter, tree_sitter_python
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
for name in sys.argv[1:]:
    parser.parse(pathlib.Path(name).read_bytes())
"""


def measure(words, folder):
    """Seconds on the clock, seconds of CPU, and the megabytes of the largest process."""
    started = time.perf_counter()
    with (folder / "output").open("w") as output:
        process = subprocess.Popen(words, cwd=folder, stdout=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        files = download(folder, {"django==5.2": "django/**/*.py"})
        quotes = [quote for quote in make_quotes(folder, files, FINDINGS // len(STYLES) + 1, seed=1) if quote.honest]
        findings = [{"path": q.path, "line": q.line + 2, "quote": q.text, "title": q.style} for q in quotes[:FINDINGS]]
        (folder / "findings.json").write_text(json.dumps(findings))
        paths = sorted({finding["path"] for finding in findings})
        rounds = []
        for _ in range(ROUNDS):
            parsing = measure([sys.executable, "-c", PARSE_ONLY, *paths], folder)
            checking = measure(["prooftier", "check", "findings.json", "--format", "json"], folder)
            rounds.append((checking[0] / parsing[0], checking[1] / parsing[1], checking[2]))
        judged = json.loads((folder / "output").read_text())["findings"]
    clock, cpu, megabytes = map(statistics.median, zip(*rounds, strict=True))
    print(f"{sum(finding['tier'] == 'GROUNDED' for finding in judged)} of {FINDINGS} grounded, in {len(paths)} files")
    print(f"{clock:.1f}x the time of parsing them, {cpu:.1f}x its CPU time, {megabytes:.0f} MB")
    for finding in judged:
        if finding["tier"] != "GROUNDED":
            print(f"not grounded: {finding['cited']} {finding['grounding']['code']}")


if __name__ == "__main__":
    main()
