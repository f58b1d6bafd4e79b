import * as wasm from "./quorate_js.js";

export type Protocol =
  "signature-session" | "two-chain" | "timeouts" | "height-sync" | "commit-reveal" | "spine" | "fast-sync";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** JSON in which a Uint8Array may stand for hex, and a BigInt for a decimal string. */
export type Given = Json | bigint | Uint8Array | Given[] | { [key: string]: Given };

/** Bytes are hex, and 64-bit numbers are decimal strings. */
export type Output = { type: string; [field: string]: Json };

export interface Under {
  protocol: Protocol;
  /** A rule set's name, or every switch. The default is `hardened`. */
  rules?: string | Record<string, boolean>;
}

/** All that follows from one input. */
export interface Step {
  /**
   * The durable record, or `null` if it has not changed. Store it so that it would survive a crash before you act on
   * any output. If that fails, free the machine.
   */
  record: string | null;
  /** What the node does, in order. */
  outputs: Output[];
  /** How long it is until the next timer, if one is set. */
  wake_in_ms: number | null;
}

/** One node of any protocol. */
export class Machine {
  #machine: wasm.Machine | null;

  /** `record` is the last one stored. Leave it out at the first start. */
  constructor(config: Under & { node: Given }, record: string | null = null) {
    if (record !== null && typeof record !== "string") {
      throw new TypeError("the record must be the string that a step gave");
    }
    this.#machine = new wasm.Machine(text(config), record);
  }

  /** Takes one input, and runs until the node is idle. Bad input throws, and leaves the machine as it was. */
  step(input: { type: string; [field: string]: Given }): Step {
    if (this.#machine === null) throw new Error("the machine has been freed");
    return JSON.parse(this.#machine.step(text(input)));
  }

  /** Frees its memory now, without waiting for the garbage collector. */
  free(): void {
    this.#machine?.free();
    this.#machine = null;
  }
}

/** Calls a pure function. */
export function call(request: Under & { function: string; input: Given }): Record<string, Json> {
  return JSON.parse(wasm.call(text(request)));
}

function text(value: unknown): string {
  // `field` is what `toJSON` has made of the value, and a Buffer has one.
  function plain(this: Record<string, unknown>, key: string, field: unknown): unknown {
    const given = this[key];
    if (given instanceof Uint8Array) return Array.from(given, (byte) => byte.toString(16).padStart(2, "0")).join("");
    if (typeof given === "bigint") return given.toString();
    // A larger number may already have been rounded.
    if (typeof given === "number" && !Number.isSafeInteger(given)) {
      throw new RangeError(`\`${key}\` must be a whole number below 2^53; a 64-bit field also takes a BigInt`);
    }
    return field;
  }
  return JSON.stringify(value, plain) ?? "null";
}
