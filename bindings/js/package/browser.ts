import init from "./quorate_js.js";

await init();

export * from "./index.js";
