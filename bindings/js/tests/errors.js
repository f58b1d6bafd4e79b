// Each misuse throws, and the machine then goes on as if nothing had happened.
import assert from "node:assert/strict";
import test from "node:test";

import { call, Machine } from "quorate";

const config = { protocol: "commit-reveal", node: { session: "07".repeat(32), role: "user", timeout_ms: 5000 } };
const begin = { type: "begin", draw: "18446744073709551615", secret: "5e".repeat(32) };

test("an unknown protocol is named", () => {
  assert.throws(() => new Machine({ ...config, protocol: "raft" }), /no protocol `raft`/);
  assert.throws(() => call({ protocol: "raft", function: "quorum", input: {} }), /no protocol `raft`/);
});

test("a damaged record is no first start", () => {
  for (const record of ["", {}, 0, false, Buffer.from("{}")]) {
    assert.throws(() => new Machine(config, record), /the record/);
  }
});

test("bad input leaves the machine as it was", () => {
  const machine = new Machine(config);
  for (const bad of [null, undefined, "{", () => {}, { ...begin, draw: 2 ** 60 }, { ...begin, secret: 1 }]) {
    assert.throws(() => machine.step(bad), Error);
  }
  const step = machine.step(begin);
  assert.deepEqual(step, new Machine(config).step({ ...begin, draw: 2n ** 64n - 1n, secret: Buffer.alloc(32, 0x5e) }));
  assert.match(step.record, /18446744073709551615/);
});

test("a freed machine refuses to step", () => {
  const machine = new Machine(config);
  machine.free();
  assert.throws(() => machine.step(begin), /has been freed/);
});
