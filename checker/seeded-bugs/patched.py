"""Builds one `quorate` that holds every bug, from a patched copy of the tree."""

import json
import os
import re
import subprocess
from pathlib import Path

from bugs import Bug, SetupError

ROOT = Path(__file__).resolve().parents[2]
# Holds the name of the one bug that is active, if any.
VARIABLE = "QUORATE_SEEDED_BUG"
PROGRAM = "seeded-quorate"
UNOPTIMISED = ["quorate", "quorate-audit", "quorate-conformance", "quorate-shell", "quorate-tla"]

SELECTOR = f"""
extern crate std;

fn is_seeded(bug: &str) -> bool {{
    static CHOSEN: std::sync::OnceLock<Option<std::string::String>> = std::sync::OnceLock::new();
    CHOSEN.get_or_init(|| std::env::var("{VARIABLE}").ok()).as_deref() == Some(bug)
}}
"""

# An example gets the features of the tests, so it reuses the dependencies that they built.
EXAMPLE = f"""
[[example]]
name = "{PROGRAM}"
path = "src/seeded.rs"
"""


def span(bug: Bug, source: str) -> tuple[int, int]:
    pattern = bug.after + bug.old
    count = len(re.findall(f"(?={re.escape(pattern)})", source))
    if count != 1:
        raise SetupError(f"{bug.name}: {bug.path()} has {pattern!r} {count} times, and must have it once")
    start = source.index(pattern) + len(bug.after)
    return start, start + len(bug.old)


def seed(source: str, bugs: list[Bug]) -> str:
    """Makes each `old` the else-branch of its bug. Text is only inserted, so one `old` may contain another."""
    insertions = []
    for bug in bugs:
        start, end = span(bug, source)
        opening, closing = ("", "") if bug.old.endswith(";") else ("(", ")")
        name = json.dumps(bug.name, ensure_ascii=False)
        # At one place, the widest span opens first and closes last.
        insertions.append((start, -end, f"{opening}if crate::is_seeded({name}) {{ {bug.new} }} else {{ "))
        insertions.append((end, -start, f" }}{closing}"))
    for place, _, text in sorted(insertions, reverse=True):
        source = source[:place] + text + source[place:]
    return source


def patched_files(bugs: list[Bug]) -> dict[str, bytes]:
    listed = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    files = {name: (ROOT / name).read_bytes() for name in os.fsdecode(listed).split("\0") if (ROOT / name).is_file()}
    for path in sorted({bug.path() for bug in bugs}):
        if path not in files:
            raise SetupError(f"{path} does not exist")
        files[path] = seed(files[path].decode(), [bug for bug in bugs if bug.path() == path]).encode()
    for root in ["core/src/lib.rs", "spec/src/lib.rs"]:
        files[root] = b"#![allow(warnings)]\n" + files[root] + SELECTOR.encode()
    files["cli/src/seeded.rs"] = files["cli/src/main.rs"]
    files["cli/Cargo.toml"] += EXAMPLE.encode()
    # The copy shares the target folder. With the same version, its crates would replace the real ones there.
    files["Cargo.toml"], count = re.subn(rb'(?m)^(version = "[^"]+)"', rb'\1+seeded"', files["Cargo.toml"])
    if count != 1:
        raise SetupError("Cargo.toml must have one `version` line, the workspace's")
    return files


def write_tree(folder: Path, files: dict[str, bytes]) -> None:
    """Leaves unchanged files alone, so that cargo rebuilds only what changed."""
    for path in list(folder.rglob("*")):
        if path.is_file() and path.relative_to(folder).as_posix() not in files:
            path.unlink()
    for name, content in files.items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def build(bugs: list[Bug]) -> Path:
    """Returns the program."""
    metadata = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=ROOT)
    target = Path(json.loads(metadata)["target_directory"])
    copy = target / "seeded-bugs"
    write_tree(copy, patched_files(bugs))
    command = ["cargo", "build", "--workspace", f"--example={PROGRAM}", f"--target-dir={target}"]
    command += [f"--config=profile.dev.package.{crate}.opt-level=0" for crate in UNOPTIMISED]
    if subprocess.run(command, cwd=copy, check=False).returncode != 0:
        raise SetupError(f"the patched copy in {copy} does not build")
    return target / "debug" / "examples" / PROGRAM
