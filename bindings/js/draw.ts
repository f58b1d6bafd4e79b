import { call, Machine } from "quorate";

function draw(secret: string, record: string | null): string | null {
  const node = { session: "07".repeat(32), role: "user", timeout_ms: 5000 };
  const machine = new Machine({ protocol: "commit-reveal", node }, record);
  const step = machine.step({ type: "begin", draw: "1", secret });
  // A real host syncs step.record to disk here, and only then sends.
  console.log(JSON.stringify(step.outputs));
  return step.record;
}

console.log(JSON.stringify(call({ protocol: "two-chain", function: "quorum", input: { validators: 21 } })));
const record = draw("aa".repeat(32), null);
draw("bb".repeat(32), record);
