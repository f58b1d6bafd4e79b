// The adapter protocol over the package. The one argument is the answer to `hello`.
import { createInterface } from "node:readline";

import { call, Machine } from "quorate";

let machine;

function answer({ op, protocol, rules, ...asked }) {
  switch (op) {
    case "hello":
      return JSON.parse(process.argv[2]);
    case "call":
      return { result: call({ protocol, rules, ...asked.call }) };
    case "start":
      machine = new Machine({ protocol, rules, node: asked.node });
      return { outputs: [] };
    default:
      return { outputs: machine.step(asked.input).outputs };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const asked = JSON.parse(line);
  try {
    console.log(JSON.stringify({ ...answer(asked), id: asked.id }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message, id: asked.id }));
  }
}
