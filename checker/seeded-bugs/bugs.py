"""Reads the list of bugs, whose fields bugs.toml explains."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


class SetupError(Exception):
    """The bugs could not be tried."""


@dataclass(frozen=True)
class Bug:
    name: str
    file: str
    old: str
    new: str
    command: str
    property: str
    after: str = ""
    says: str = ""

    def path(self) -> str:
        """Its file, from the top folder."""
        return self.file.replace("spec/", "spec/src/", 1) if self.file.startswith("spec/") else f"core/src/{self.file}"


def read_bugs() -> list[Bug]:
    try:
        tables = tomllib.loads(Path(__file__).with_name("bugs.toml").read_text(encoding="utf-8"))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"bugs.toml: {error}") from error
    bugs = []
    for name, fields in tables.items():
        try:
            bugs.append(Bug(name, **fields))
        except TypeError as error:
            raise SetupError(f"{name}: {error}") from error
    return bugs
