"""Plants each bug of bugs.toml in a copy of the Python node, and says whether the fuzzer and the vectors catch it."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
METHODS = ("fuzz", "vectors")
Bug = dict[str, str]


def finding(method: str, output: str) -> str | None:
    """The guard or the first failed case that a JSON report names."""
    try:
        report = json.loads(output)
        if method == "fuzz":
            return str(report["failure"]["guard"]["name"])
        return next((str(case["name"]) for case in report["cases"] if case["status"] == "failed"), None)
    except (ValueError, KeyError, TypeError):
        return None


def attempt(quorate: str, method: str, bug: Bug | None) -> tuple[str, str]:
    """The verdict, which is `caught`, `missed` or `error`, and its detail. With no bug the node is unchanged."""
    with tempfile.TemporaryDirectory(prefix="planted-") as folder:
        node = Path(folder, "python")
        shutil.copytree(HERE.parent, node, ignore=shutil.ignore_patterns(".*", "__pycache__", HERE.name))
        if bug:
            text = (node / bug["file"]).read_text()
            if text.count(bug["old"]) != 1:
                return "error", f"`old` occurs {text.count(bug['old'])} times in {bug['file']}"
            (node / bug["file"]).write_text(text.replace(bug["old"], bug["new"]))
        fuzz = [["fuzz", "two-chain", "--json", "--timeout", "60s", "--out", str(Path(folder, "out"))]]
        vectors = [["conform", "--json", "--protocol", p, "--rules", "hardened"] for p in ("two-chain", "timeouts")]
        verdict = "missed", ""
        for words in fuzz if method == "fuzz" else vectors:
            command = [quorate, *words, "--", sys.executable, "adapter.py"]
            done = subprocess.run(command, cwd=node, capture_output=True, text=True, check=False)
            if done.returncode == 1 and (name := finding(method, done.stdout)) is not None:
                return "caught", name
            if done.returncode != 0:
                verdict = "error", f"exit code {done.returncode}: {' '.join(done.stderr.split())[-300:]}"
        return verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quorate", metavar="QUORATE", help="the quorate program")
    parser.add_argument("regex", metavar="REGEX", nargs="?", default="", help="only the bugs whose name matches")
    parser.add_argument("--with", dest="method", choices=METHODS, help="only this method")
    parser.add_argument("--numbers", action="store_true", help="print each bug's number, and no name, guard or case")
    args = parser.parse_intermixed_args()
    if (program := shutil.which(args.quorate)) is None:
        parser.error(f"cannot run {args.quorate}")
    try:
        pattern = re.compile(args.regex)
    except re.error as error:
        parser.error(f"bad REGEX: {error}")
    table: dict[str, Bug] = tomllib.loads((HERE / "bugs.toml").read_text())
    bugs = [(number, name, bug) for number, (name, bug) in enumerate(table.items(), 1) if pattern.search(name)]
    if not bugs:
        parser.error(f"no bug matches {args.regex!r}")
    quorate, methods = str(Path(program).absolute()), [args.method] if args.method else METHODS

    for method in methods:
        start = time.monotonic()
        verdict, detail = attempt(quorate, method, None)
        is_clean = verdict == "missed"
        print(f"control {method:7} {'passed' if is_clean else 'FAILED'} {time.monotonic() - start:6.1f}s", flush=True)
        if not is_clean:
            sys.exit("the unchanged node must pass" + ("" if args.numbers and verdict == "caught" else f": {detail}"))

    scores = dict.fromkeys(methods, 0)
    for number, name, bug in bugs:
        for method in methods:
            start = time.monotonic()
            verdict, detail = attempt(quorate, method, bug)
            scores[method] += verdict == "caught" and "equivalent" not in bug
            line = f"{number:7} {method:7} {verdict:6} {time.monotonic() - start:6.1f}s"
            line += "  (equivalent)" if "equivalent" in bug else ""
            print(line if args.numbers else f"{line}  {name}" + (f": {detail}" if detail else ""), flush=True)
    due = sum("equivalent" not in bug for _, _, bug in bugs)
    for method, score in scores.items():
        print(f"{method}: caught {score} of {due}, with {len(bugs) - due} equivalent left out")
    return 0 if all(score == due for score in scores.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
