import * as wasm from "./quorate_js.js";

export type Protocol =
  "signature-session" | "two-chain" | "timeouts" | "height-sync" | "commit-reveal" | "spine" | "fast-sync";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** An input or an output. Bytes are hex, and 64-bit numbers are decimal strings. */
export type Tagged = { type: string; [field: string]: Json };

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
  outputs: Tagged[];
  /** How long it is until the next timer, if one is set. */
  wake_in_ms: number | null;
}

/** One node of any protocol. */
export class Machine {
  readonly #machine: wasm.Machine;

  /** `record` is the last one stored. Leave it out at the first start. */
  constructor(config: Under & { node: Json }, record: string | null = null) {
    if (record !== null && typeof record !== "string") {
      throw new TypeError("the record must be the string that a step gave");
    }
    this.#machine = new wasm.Machine(text(config), record);
  }

  /** Takes one input, and runs until the node is idle. Bad input throws, and leaves the machine as it was. */
  step(input: Tagged): Step {
    return JSON.parse(this.#machine.step(text(input)));
  }

  /** Frees its memory now, without waiting for the garbage collector. */
  free(): void {
    this.#machine.free();
  }
}

/** Calls a pure function. */
export function call(request: Under & { function: string; input: Json }): Record<string, Json> {
  return JSON.parse(wasm.call(text(request)));
}

function text(value: unknown): string {
  const checked = (key: string, field: unknown): unknown => {
    // Such a number may already have been rounded.
    if (typeof field === "number" && !Number.isSafeInteger(field)) {
      throw new RangeError(`\`${key}\` must be a whole number below 2^53, or a decimal string`);
    }
    return field;
  };
  return JSON.stringify(value, checked) ?? "null";
}
