import { readFileSync } from "node:fs";

import { initSync } from "./quorate_js.js";

initSync({ module: readFileSync(new URL("quorate_js_bg.wasm", import.meta.url)) });

export * from "./index.js";
