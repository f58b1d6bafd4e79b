#!/usr/bin/env python3
"""Tests the checker: each bug of bugs.toml must violate its property, which must pass without the bug."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bugs import Bug, SetupError, read_bugs
from patched import VARIABLE, build

PASSING = {"check": "holds", "simulate": "no-violation", "prove": "proved"}


@dataclass(frozen=True)
class Trial:
    """One run of the patched program. With no bug, it is a control."""

    arguments: tuple[str, ...]
    property: str
    bug: Bug | None


def trials_of(bugs: list[Bug]) -> list[Trial]:
    """Bugs that ask the same question share a control."""
    trials = []
    for bug in bugs:
        arguments = (*shlex.split(bug.command), "--property", bug.property)
        if arguments[0] not in PASSING:
            raise SetupError(f"{bug.name}: the command must be `check`, `simulate` or `prove`")
        if arguments[0] == "check":
            arguments += ("--level", "core", "--threads", "1")
        trials += [Trial(arguments, bug.property, None), Trial(arguments, bug.property, bug)]
    return list(dict.fromkeys(trials))


def fault_in(answer: subprocess.CompletedProcess[str], trial: Trial) -> str | None:
    """What is wrong with the program's answer, if anything."""
    try:
        results = json.loads(answer.stdout)["results"]
    except (ValueError, KeyError):
        return f"exit code {answer.returncode} and no results: {answer.stdout}{answer.stderr}"
    reports = [one for result in results for one in result["properties"] if one["name"] == trial.property]
    if len(reports) != 1:
        return f"{len(reports)} verdicts, where one scenario must give one"
    [report] = reports
    if trial.bug and trial.arguments[0] == "prove":
        failed = [one["obligation"] for one in report["open"] if one["is_false"]]
        is_caught = answer.returncode in (1, 3) and any(trial.bug.says in name for name in failed)
        return None if is_caught else f"{report['verdict']}, and these obligations failed: {failed}"
    verdict, code = ("violated", 1) if trial.bug else (PASSING[trial.arguments[0]], 0)
    violation = report.get("story", {}).get("violation", "")
    if (report["verdict"], answer.returncode) != (verdict, code):
        return f"{report['verdict']}, with exit code {answer.returncode}. {report.get('reason', violation)}"
    if trial.bug and trial.bug.says not in violation:
        return f"violated for another reason: {violation}"
    return None


def attempt(program: Path, trial: Trial) -> tuple[bool, str]:
    """Returns whether the trial went as it must, and what to print."""
    choice = {VARIABLE: trial.bug.name if trial.bug else ""}
    command = [str(program), *trial.arguments]
    # A failed proof goes on to search for a run, which the verdict on a bug does not need.
    limit = "15s" if trial.bug and trial.arguments[0] == "prove" else "5m"
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as traces:
        answer = subprocess.run(
            [*command, "--json", "--timeout", limit],
            cwd=traces,
            env=os.environ | choice,
            capture_output=True,
            text=True,
            check=False,
        )
    fault = fault_in(answer, trial)
    if trial.bug:
        line = f"{'MISSED' if fault else 'caught'} by {trial.property}: {trial.bug.name}"
    else:
        line = f"control {'FAILED' if fault else 'passed'}: {shlex.join(trial.arguments)}"
    if fault:
        line += f"\n    {fault}\n    {VARIABLE}={shlex.quote(choice[VARIABLE])} {shlex.join(command)}"
    return fault is None, f"{time.monotonic() - start:5.1f} s  {line}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("regex", nargs="?", default="", help="try only the bugs whose names match")
    regex = parser.parse_args().regex
    bugs = read_bugs()
    wanted = [bug for bug in bugs if re.search(regex, bug.name)]
    if not wanted:
        raise SetupError(f"no bug matches {regex!r}")
    trials = trials_of(wanted)
    program = build(bugs)
    caught = clean = 0
    with ThreadPoolExecutor(max_workers=2) as pool:
        for trial, (passed, line) in zip(trials, pool.map(lambda one: attempt(program, one), trials), strict=True):
            print(line, flush=True)
            caught += passed and trial.bug is not None
            clean += passed and trial.bug is None
    print(f"{caught} of {len(wanted)} bugs caught, and {clean} of {len(trials) - len(wanted)} controls passed.")
    return 0 if caught + clean == len(trials) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (SetupError, re.error) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
