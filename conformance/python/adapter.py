"""The adapter protocol of docs/vectors.md: one JSON object in and one out on each line."""

import json
import sys
import traceback
from pathlib import Path

try:
    from harness.codec import Json
    from harness.driver import Driver
    from harness.functions import FUNCTIONS
except ModuleNotFoundError as missing:
    requirements = Path(__file__).resolve().with_name("requirements.txt")
    sys.exit(f"adapter: no module {missing.name!r}; run: {sys.executable} -m pip install -r {requirements}")

HELLO: Json = {
    "version": 1,
    "name": "python-asyncio",
    "protocols": {
        "signature-session": {
            "rule_sets": ["hardened"],
            "supports": [*FUNCTIONS, "steps", "control_storage", "control_verification"],
        }
    },
}


class Adapter:
    def __init__(self) -> None:
        self._driver: Driver | None = None

    def answer(self, message: Json) -> Json:
        match message["op"]:
            case "hello":
                return HELLO
            case "call":
                return {"result": FUNCTIONS[message["call"]["function"]](message["call"]["input"])}
            case "start":
                self.close()
                self._driver = Driver(message["node"])
                return {"outputs": []}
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


def main() -> None:
    adapter = Adapter()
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
