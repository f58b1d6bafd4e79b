"""The adapter protocol of docs/vectors.md: one JSON object in and one out on each line."""

import argparse
import json
import sys
import traceback
from dataclasses import fields
from pathlib import Path

try:
    from harness.codec import Json
    from harness.driver import Driver
    from harness.functions import FUNCTIONS
    from harness.two_chain.driver import Driver as TwoChainDriver
    from harness.two_chain.functions import FUNCTIONS as TWO_CHAIN_FUNCTIONS
    from two_chain.ports import Effort, Extras
except ModuleNotFoundError as missing:
    requirements = Path(__file__).resolve().with_name("requirements.txt")
    sys.exit(f"adapter: no module {missing.name!r}; run: {sys.executable} -m pip install -r {requirements}")

TWO_CHAIN: Json = {
    "rule_sets": ["hardened"],
    "supports": [
        *TWO_CHAIN_FUNCTIONS,
        "steps",
        "ed25519",
        "weights",
        "control_storage",
        "full_certificates",
        "own_key",
    ],
}
HELLO: Json = {
    "version": 1,
    "name": "python",
    "protocols": {
        "signature-session": {
            "rule_sets": ["hardened"],
            "supports": [*FUNCTIONS, "steps", "control_storage", "control_verification"],
        },
        "two-chain": TWO_CHAIN,
        "timeouts": TWO_CHAIN,
    },
}


class Adapter:
    def __init__(self, extras: Extras) -> None:
        self._extras = extras
        self._driver: Driver | TwoChainDriver | None = None

    def answer(self, message: Json) -> Json:
        is_session = message.get("protocol") == "signature-session"
        match message["op"]:
            case "hello":
                return HELLO
            case "call":
                functions = FUNCTIONS if is_session else TWO_CHAIN_FUNCTIONS
                return {"result": functions[message["call"]["function"]](message["call"]["input"])}
            case "start":
                self.close()
                if is_session:
                    self._driver = Driver(message["node"])
                    return {"outputs": []}
                self._driver = TwoChainDriver(message["node"], self._extras)
                return {"outputs": self._driver.settle()}
            case "input":
                if self._driver is None:
                    raise ValueError("`input` before `start`")
                return {"outputs": self._driver.apply(message["input"])}
            case other:
                raise ValueError(f"unknown op {other!r}")

    def close(self) -> None:
        if self._driver is not None:
            self._driver.close()
            self._driver = None


def extras_from_flags() -> Extras:
    known = [field.name for field in fields(Extras)]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"A NAME is one of: {', '.join(known)}.")
    for flag, effect in (("--without", "leave out"), ("--eager", "run in every round")):
        parser.add_argument(
            flag,
            action="extend",
            type=lambda names: names.split(","),
            default=[],
            metavar="NAME[,NAME]",
            help=f"liveness extras of the 2-chain node to {effect}",
        )
    flags = parser.parse_args()
    for name in flags.without + flags.eager:
        if name not in known:
            parser.error(f"unknown extra {name!r}; choose from {', '.join(known)}")
        if name in flags.without and name in flags.eager:
            parser.error(f"{name!r} is in both --without and --eager")
    return Extras(**dict.fromkeys(flags.without, Effort.NONE), **dict.fromkeys(flags.eager, Effort.EAGER))


def main() -> None:
    adapter = Adapter(extras_from_flags())
    for line in sys.stdin:
        message = json.loads(line)
        try:
            answer = adapter.answer(message)
        except Exception as error:  # Fail this case only, and stay up for the next.
            traceback.print_exc()
            answer = {"error": repr(error)}
        print(json.dumps({"id": message["id"], **answer}), flush=True)
    adapter.close()


if __name__ == "__main__":
    main()
