import json

import quorate


def show(value: object) -> None:
    print(json.dumps(value, separators=(",", ":")))


def draw(secret: str, record: str | None) -> str | None:
    node = {"session": "07" * 32, "role": "user", "timeout_ms": 5000}
    machine = quorate.Machine({"protocol": "commit-reveal", "node": node}, record)
    step = machine.step({"type": "begin", "draw": "1", "secret": secret})
    # A real host syncs step.record to disk here, and only then sends.
    show(step.outputs)
    return step.record


show(quorate.call({"protocol": "two-chain", "function": "quorum", "input": {"validators": 21}}))
record = draw("aa" * 32, None)
draw("bb" * 32, record)
