"""Model-checked state machines of finality protocols, in the JSON of Quorate's conformance vectors."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._native import Error

__all__ = ["Error", "Machine", "Step", "call"]


@dataclass(frozen=True)
class Step:
    """All that follows from one input.

    `record` is None if it has not changed. Store it so that it would survive a crash before you act on any of
    `outputs`. If that fails, drop the machine. `wake_in_ms` is the time until the next timer, if one is set.
    """

    # A record may hold a secret, so it stays out of logs.
    record: str | None = field(repr=False)
    outputs: list[dict[str, Any]]
    wake_in_ms: int | None


class Machine:
    """One node of any protocol."""

    def __init__(self, config: Mapping[str, Any], record: str | None = None) -> None:
        """`config` has `protocol` and `node`, and perhaps `rules`. `record` is the last one stored."""
        if not isinstance(record, str | None):
            raise Error("the record must be the string that a step gave")
        self._machine = _native.Machine(_text(config), record)

    def step(self, input: Mapping[str, Any]) -> Step:
        """Takes one input, and runs until the node is idle. An `Error` leaves the machine as it was."""
        return Step(**json.loads(self._machine.step(_text(input))))


def call(request: Mapping[str, Any]) -> dict[str, Any]:
    """Calls a pure function. `request` has `protocol`, `function` and `input`, and perhaps `rules`."""
    result: dict[str, Any] = json.loads(_native.call(_text(request)))
    return result


def _text(value: Mapping[str, Any]) -> str:
    try:
        return json.dumps(value, default=_plain)
    except (TypeError, ValueError) as cause:
        raise Error(str(cause)) from cause


def _plain(value: object) -> object:
    if isinstance(value, bytes | bytearray):
        return value.hex()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is not JSON")
