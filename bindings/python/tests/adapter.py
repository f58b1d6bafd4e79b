"""The adapter protocol over the wheel. The one argument is the answer to `hello`."""

import json
import sys

import quorate

machine = None
for line in sys.stdin:
    asked = json.loads(line)
    under = {"protocol": asked.get("protocol"), "rules": asked.get("rules")}
    try:
        match asked["op"]:
            case "hello":
                answer = json.loads(sys.argv[1])
            case "call":
                answer = {"result": quorate.call(under | asked["call"])}
            case "start":
                machine, answer = quorate.Machine(under | {"node": asked["node"]}), {"outputs": []}
            case _:
                answer = {"outputs": machine.step(asked["input"]).outputs}
    except quorate.Error as error:
        answer = {"error": str(error)}
    print(json.dumps(answer | {"id": asked["id"]}), flush=True)
