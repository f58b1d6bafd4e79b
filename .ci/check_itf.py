"""Opens ITF files with itf-py, and checks every value against `#meta.varTypes`.

Each argument is a folder that `quorate --out` wrote. It must hold a trace, and an ITF file for each.
The types are those that Apalache reads from ITF: no variants, and records in square brackets.
"""

import json
import re
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path

from itf_py import trace_from_json  # type: ignore[import-untyped]

Fits = Callable[[object], bool]

IDENTIFIER = r"[A-Za-z][A-Za-z0-9_]*"
# Apalache refuses such a string as a Str.
MODEL_VALUE = r"[A-Za-z0-9_]+_OF_[A-Z_][A-Z0-9_]*"
ACTION, PICKS = "mbt::actionTaken", "mbt::nondetPicks"


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def is_record(value: object, fields: dict[str, Fits]) -> bool:
    if not isinstance(value, tuple) or hasattr(value, "_itf_variant"):
        return False
    found = dict(zip(getattr(value, "_fields", ()), value, strict=False))
    return found.keys() == fields.keys() and all(fits(found[name]) for name, fits in fields.items())


class TypeParser:
    """Turns one of Apalache's type strings into a test of values as itf-py gives them."""

    def __init__(self, text: str) -> None:
        self.tokens = deque([*re.findall(r"\w+|<<|>>|->|\S", text), ""])

    def whole(self) -> Fits:
        return self.until("")

    def accept(self, token: str) -> bool:
        found = self.tokens[0] == token
        if found:
            self.tokens.popleft()
        return found

    def expect(self, token: str) -> None:
        require(self.accept(token), f"a type lacks `{token}`, or goes on after its end")

    def until(self, closing: str) -> Fits:
        fits = self.function()
        self.expect(closing)
        return fits

    def function(self) -> Fits:
        key = self.operand()
        if not self.accept("->"):
            return key
        entry = self.function()
        return lambda value: isinstance(value, dict) and all(map(key, value)) and all(map(entry, value.values()))

    def operand(self) -> Fits:
        match self.tokens.popleft():
            case "Bool":
                return lambda value: type(value) is bool
            case "Int":
                return lambda value: type(value) is int
            case "Str":
                return lambda value: isinstance(value, str) and not re.fullmatch(MODEL_VALUE, value)
            case "Seq":
                return self.collection(list)
            case "Set":
                return self.collection(frozenset)
            case "(":
                return self.until(")")
            case "<<":
                return self.columns()
            case "[":
                return self.record()
            case other:
                raise ValueError(f"no type begins with `{other}`")

    def collection(self, kind: type[list[object]] | type[frozenset[object]]) -> Fits:
        self.expect("(")
        item = self.until(")")
        return lambda value: isinstance(value, kind) and all(map(item, value))

    def columns(self) -> Fits:
        columns = [self.function()]
        while self.accept(","):
            columns.append(self.function())
        self.expect(">>")
        return lambda value: (
            type(value) is tuple
            and len(value) == len(columns)
            and all(fits(item) for fits, item in zip(columns, value, strict=True))
        )

    def record(self) -> Fits:
        fields: dict[str, Fits] = {}
        while not fields or self.accept(","):
            name = self.tokens.popleft()
            require(re.fullmatch(IDENTIFIER, name) and name not in fields, f"`{name}` cannot name a field")
            self.expect(":")
            fields[name] = self.function()
        self.expect("]")
        return lambda value: is_record(value, fields)


def check(path: Path) -> None:
    trace = trace_from_json(json.loads(path.read_text(encoding="utf-8")))
    types = trace.meta.get("varTypes", {})
    require(sorted(types) == sorted(trace.vars), "`varTypes` does not list just the variables")
    require(types.get(ACTION) == "Str" and types.get(PICKS, "").startswith("["), "quint-connect cannot read it")
    require(trace.states, "it has no state")
    require(trace.loop is None or trace.loop in range(len(trace.states)), "its loop is at no state")
    for state in trace.states:
        require(state.values.keys() == types.keys(), "a state does not have just the variables")
    for name, text in types.items():
        require(name in (ACTION, PICKS) or re.fullmatch(IDENTIFIER, name), f"`{name}` cannot name a variable")
        fits = TypeParser(text).whole()
        for index, state in enumerate(trace.states):
            require(fits(state.values[name]), f"in state {index}, `{name}` is no {text}")


def main(folders: list[Path]) -> None:
    require(folders, "name a folder")
    failures = 0
    for folder in folders:
        paths = [folder / "itf" / f"{trace.stem}.itf.json" for trace in sorted(folder.glob("*.json"))]
        require(paths, f"{folder} has no trace")
        for path in paths:
            try:
                check(path)
            except (OSError, ValueError) as fault:
                failures += 1
                print(f"{path}: {fault}", file=sys.stderr)
        print(f"{folder}: {len(paths)} traces")
    if failures:
        sys.exit(f"{failures} ITF files failed")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
