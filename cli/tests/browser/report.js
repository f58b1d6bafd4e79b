// Opens real reports, and Explorer, in Chromium. QUORATE and OWN_MODEL name the two programs,
// FINDINGS a folder for a copy of the findings, and playwright-core must be on NODE_PATH.
const assert = require("node:assert/strict");
const { execSync, spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const HOSTILE = `</script><!-- <img src=x onerror="window.owned=1"> \${1} /* script */ "data"</script> \u2028 &amp;`;
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "reports-"));
let browser;

before(async () => {
  const executablePath = execSync("command -v chromium").toString().trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
});

after(async () => {
  await browser.close();
  fs.rmSync(folder, { recursive: true });
});

function quorate(words, code) {
  const ran = spawnSync(process.env.QUORATE, [...words.split(" "), "--json"], { cwd: folder });
  assert.equal(ran.status, code, `${ran.stderr}`);
  return JSON.parse(ran.stdout);
}

/** Fails the test if the page has an error, or asks for anything but itself. */
async function open(context, file) {
  const page = await (await browser.newContext({ offline: true })).newPage();
  const [url, faults] = [pathToFileURL(path.join(folder, file)).href, []];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.url() !== url && faults.push(request.url()));
  context.after(() => assert.deepEqual(faults, []));
  await page.goto(url);
  return page;
}

const texts = (page, selector) => page.locator(selector).allTextContents();
const FORK = "check two-chain --level spec --only small --rules documented --property agreement";

test("the keys step through a fork, and the state and the tree follow", async (context) => {
  const { report, results } = quorate(`${FORK} --out fork`, 1);
  const { steps, violation } = results[0].properties[0].story;
  const page = await open(context, report);
  assert.match(await page.textContent(".section summary"), /^violatedtwo-chain spec small.* nodes=4 byzantine=1/);
  assert.equal(await page.textContent(".fault"), violation);
  assert.equal(await page.locator(".step").count(), steps.length);
  assert.match(await page.textContent(".rule"), /No two conflicting blocks/);
  assert.ok((await texts(page, ".trace summary")).some((title) => title.startsWith("TC-")));
  const finals = await texts(page, ".block.final text");
  for (const block of violation.match(/b\d+'?/g)) assert.ok(finals.includes(block), block);

  await page.keyboard.press("Home");
  assert.deepEqual([await texts(page, ".block text"), await texts(page, ".changed")], [["b0"], []]);
  await page.keyboard.press("ArrowLeft");
  for (const [index, step] of steps.entries()) {
    await page.keyboard.press("ArrowRight");
    assert.equal(await page.textContent(".sentence"), step);
    assert.equal(await page.textContent(".position"), `Step ${index + 1} of ${steps.length}`);
    const changed = await texts(page, ".changed th");
    assert.equal(changed.includes("round"), step.includes(" ends."), step);
    assert.equal(changed.includes("certified"), step.includes("is certified"), step);
  }
  await page.locator(".step").first().click();
  assert.equal(await page.textContent(".sentence"), steps[0]);
});

test("every trace of every finding is drawn, from its start to its end", async (context) => {
  const { report, findings } = quorate("findings --out findings", 0);
  // The check of the ITF files takes them from here, since deriving them again is slow.
  fs.cpSync(path.join(folder, "findings"), process.env.FINDINGS, { recursive: true });
  const traces = findings.flatMap((finding) => finding.trials).filter((trial) => trial.trace);
  const page = await open(context, report);
  const drawn = await page.$$eval(".trace", (views) =>
    views.map((view) => {
      const [first, , next] = view.querySelectorAll("button");
      first.click();
      for (const _ of view.querySelectorAll(".step")) next.click();
      return view.querySelectorAll(".state tr").length > 0 && !view.textContent.match(/undefined|\[object|NaN/);
    }),
  );
  assert.ok(traces.length > 50);
  assert.deepEqual(drawn, Array(traces.length).fill(true));
  assert.ok((await page.locator(".loop").count()) > 0);
});

test("a hostile name in a scenario stays text", async (context) => {
  const trace = JSON.parse(fs.readFileSync(path.join(folder, quorate(FORK, 1).results[0].properties[0].trace)));
  trace.model.scenario = HOSTILE;
  fs.writeFileSync(path.join(folder, "hostile.json"), JSON.stringify(trace));
  const page = await open(context, quorate("replay hostile.json --out hostile", 1).report);
  assert.ok((await page.textContent(".trace h2")).includes(HOSTILE));
  assert.deepEqual(await page.evaluate(() => [window.owned, document.images.length]), [undefined, 0]);
});

test("so do those of a user's own model, in the diagram and the state", async (context) => {
  assert.equal(spawnSync(process.env.OWN_MODEL, [HOSTILE, "__proto__"], { cwd: folder }).status, 0);
  const page = await open(context, "report.html");
  assert.ok((await texts(page, ".step title")).some((step) => step.startsWith(HOSTILE)));
  assert.deepEqual((await texts(page, ".state th")).slice(2), [`workers · ${HOSTILE}`, "workers · __proto__"]);
  assert.deepEqual(await page.evaluate(() => [window.owned, document.images.length]), [undefined, 0]);
});

test("Explorer offers steps in the protocol's words", async (context) => {
  const explorer = spawn(process.env.QUORATE, ["explore", "two-chain"]);
  context.after(() => explorer.kill());
  let printed = "";
  while (!printed.includes("Ctrl-C")) printed += (await once(explorer.stdout, "data"))[0];
  const page = await browser.newPage();
  await page.goto(`${printed.match(/http:\/\/127\.0\.0\.1:\d+\//)[0]}#/steps/0`);
  await page.getByText("Round 1: b1 is built on b0, with its QC.").first().click();
  await page.getByText("certified: [b0, b1]").first().waitFor();
});
