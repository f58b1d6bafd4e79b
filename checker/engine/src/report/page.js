// Text from the report only ever becomes text nodes.
const report = JSON.parse(document.getElementById("report").textContent);

const LINE = 26;
const GUTTER = 44;
const LETTER = 6.6;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const verdict = (text) => html("span", { class: `verdict ${text.replace(/\W/g, "-")}` }, text);
const longest = (texts) => texts.reduce((most, text) => Math.max(most, text.length), 0);

function caption(x, y, text, width, attributes = {}) {
  const room = Math.floor(width / LETTER);
  return svg("text", { x, y, ...attributes }, text.length > room ? `${text.slice(0, room - 1)}…` : text);
}

function box(x, y, text, most, kind = "box") {
  const width = Math.min(most, text.length * LETTER + 16);
  const frame = svg("rect", { class: kind, x: x - width / 2, y: y - 10, width, height: 20, rx: 4 });
  return [frame, caption(x, y, text, most - 8)];
}

function arrow(from, to, y, label, width) {
  const back = to - Math.sign(to - from) * 8;
  return [
    svg("line", { x1: from, x2: to, y1: y + 7, y2: y + 7 }),
    svg("polygon", { points: `${to},${y + 7} ${back},${y + 4} ${back},${y + 10}` }),
    caption((from + to) / 2, y - 3, label, Math.abs(to - from) + width / 2, { class: "label" }),
  ];
}

/** Notes on different parties share a line, and each arrow has its own. */
function inLines(moves) {
  const lines = [];
  const isNote = (move) => move.to === null || move.to === move.from;
  for (const move of moves) {
    const last = lines.at(-1);
    if (isNote(move) && last?.every((other) => isNote(other) && other.from !== move.from)) last.push(move);
    else lines.push([move]);
  }
  return lines;
}

function sequenceDiagram(trace, show) {
  const moves = trace.frames.slice(1).flatMap((frame) => frame.moves);
  const parties = [...new Set(moves.flatMap(({ from, to }) => (to === null ? [from] : [from, to])))];
  parties.sort((one, other) => one.length - other.length || one.localeCompare(other));
  const needed = longest([...parties, ...moves.map((move) => move.label)]) * LETTER + 30;
  // As page.css divides the window, less the margins and a scroll bar.
  const room = (document.body.clientWidth - 72) * (innerWidth > 880 ? 0.6 : 1) - GUTTER - 20;
  const lane = Math.max(Math.min(needed, 92), room / Math.max(parties.length, 1));
  const width = GUTTER + lane * Math.max(parties.length, 1);
  const x = (party) => GUTTER + lane * (parties.indexOf(party) + 0.5);
  const draw = ({ from, to, label }, y) =>
    to === null || to === from ? box(x(from), y, label, lane - 4) : arrow(x(from), x(to), y, label, lane);

  let height = 0;
  const rows = trace.steps.map((sentence, index) => {
    const [top, lines] = [height, inLines(trace.frames[index + 1].moves)];
    const tall = Math.max(lines.length, 1) * LINE + 6;
    const y = (line) => top + 3 + LINE * (line + 0.5);
    const repeats = trace.loopFrom !== null && index + trace.leftOut >= trace.loopFrom;
    height += tall;
    const row = svg(
      "g",
      { class: "step" },
      svg("title", {}, sentence),
      svg("rect", { class: "backdrop", y: top, width, height: tall }),
      parties.map((party) => svg("line", { class: "lifeline", x1: x(party), x2: x(party), y1: top, y2: height })),
      repeats && svg("line", { class: "loop", x1: 2, x2: 2, y1: top, y2: height }),
      svg("text", { x: GUTTER / 2, y: y(0) }, index + trace.leftOut + 1),
      lines.map((line, at) => line.map((move) => draw(move, y(at)))),
      lines.length === 0 && box((GUTTER + width) / 2, y(0), sentence, width - GUTTER - 4, "band"),
    );
    row.addEventListener("click", () => show(index + 1));
    return row;
  });
  const names = parties.map((party) => caption(x(party), 14, party, lane - 8, { "font-weight": 600 }));
  const picture = html(
    "div",
    { class: "scroll diagram" },
    names.length > 0 && svg("svg", { class: "lanes", width, height: 28 }, names),
    svg("svg", { width, height, role: "img", "aria-label": "Sequence diagram" }, rows),
  );
  return { picture, rows };
}

/** Blocks keep the places that they have in the end, so that stepping does not move them. */
function blockTree(blocks, lastBlocks) {
  const known = new Set(lastBlocks.map((block) => block.name));
  const all = blocks.every((block) => known.has(block.name)) ? lastBlocks : blocks;
  const column = Math.min(longest(all.map((block) => block.name)) * LETTER + 46, 160);
  const places = new Map();
  let rows = 0;
  const place = (block, depth, row) => {
    places.set(block.name, { x: column * (depth + 0.5), y: 20 + 34 * row });
    const children = all.filter((child) => child.parent === block.name && !places.has(child.name));
    for (const [index, child] of children.entries()) place(child, depth + 1, index === 0 ? row : rows++);
  };
  for (const block of all) if (!places.has(block.name)) place(block, 0, rows++);
  const edge = ({ name, parent }) => {
    const [from, to] = [places.get(parent), places.get(name)];
    return from && svg("line", { class: "edge", x1: from.x, y1: from.y, x2: to.x, y2: to.y });
  };
  const node = ({ name, standing }) => {
    const { x, y } = places.get(name);
    return svg(
      "g",
      { class: `block ${standing}` },
      svg("title", {}, `${name}: ${standing}`),
      box(x, y, name, column - 12),
    );
  };
  const width = Math.max(0, ...[...places.values()].map(({ x }) => x)) + column / 2;
  const size = { width, height: 34 * Math.max(rows, 1) + 6, role: "img", "aria-label": "Block tree" };
  return svg("svg", size, blocks.map(edge), blocks.map(node));
}

/** Each leaf of the state, by its path. */
function leaves(value, path = "", found = new Map()) {
  const isNested = (one) => typeof one === "object" && one !== null;
  const isList = Array.isArray(value) && !value.some(isNested);
  const entries = isNested(value) && !isList ? Object.entries(value) : [];
  for (const [key, field] of entries) leaves(field, path ? `${path} · ${key}` : key, found);
  if (entries.length === 0)
    found.set(path, (isNested(value) ? Object.values(value).join(", ") : `${value ?? ""}`) || "–");
  return found;
}

function stateTable(variables, earlier) {
  const [now, before] = [leaves(variables), leaves(earlier)];
  const gone = [...before].filter(([path, value]) => !now.has(path) && value !== "–").map(([path]) => [path, "–"]);
  const row = ([path, value]) => {
    const old = before.get(path) ?? "–";
    const cell = html("td", {}, value, old !== value && old !== "–" && [" ", html("del", { class: "faint" }, old)]);
    return html("tr", old === value ? {} : { class: "changed" }, html("th", {}, path), cell);
  };
  return html("table", { class: "state" }, [...now, ...gone].map(row));
}

function scrollWithin(pane, element) {
  if (!element) return;
  const [outer, inner] = [pane, element].map((one) => one.getBoundingClientRect());
  if (inner.top < outer.top + 28 || inner.bottom > outer.bottom)
    pane.scrollTop += inner.top - outer.top - outer.height / 2;
}

const steppers = new Map();

function traceView(title, id, trace) {
  const last = trace.steps.length;
  const { picture, rows } = sequenceDiagram(trace, show);
  const [position, sentence] = [
    html("span", { class: "position" }),
    html("p", { class: "sentence", "aria-live": "polite" }),
  ];
  const [tree, state] = [html("div", { class: "scroll tree" }), html("div", { class: "scroll" })];
  const hasTree = trace.frames.some((frame) => frame.blocks.length > 0);
  let at = last;

  function show(wanted) {
    at = Math.max(0, Math.min(last, wanted));
    position.textContent = `Step ${at + trace.leftOut} of ${last + trace.leftOut}`;
    sentence.textContent =
      at > 0 ? trace.steps[at - 1] : trace.leftOut > 0 ? "The earlier steps are left out." : "The start.";
    for (const [index, row] of rows.entries()) {
      row.classList.toggle("current", index === at - 1);
      row.classList.toggle("later", index >= at);
    }
    state.replaceChildren(stateTable(trace.frames[at].variables, trace.frames[Math.max(at - 1, 0)].variables));
    tree.replaceChildren(blockTree(trace.frames[at].blocks, trace.frames[last].blocks));
    scrollWithin(picture, rows[Math.max(at - 1, 0)]);
    scrollWithin(state, state.querySelector(".changed"));
  }

  const keys = { Home: () => 0, ArrowLeft: () => at - 1, ArrowRight: () => at + 1, End: () => last };
  const button = (label, key) => {
    const element = html("button", { type: "button" }, label);
    element.addEventListener("click", () => show(keys[key]()));
    return element;
  };
  const loop =
    trace.loopFrom === last + trace.leftOut
      ? "After the last step, nothing more has to happen."
      : `The steps from ${trace.loopFrom + 1} on, marked in red, repeat for ever.`;
  const rule = ({ title, text }, index) =>
    html(
      "details",
      index === 0 || trace.rules.length === 2 ? { open: "" } : {},
      html("summary", {}, title),
      html("div", { class: "rule" }, text),
    );
  const view = html(
    "section",
    { class: "trace", id, tabindex: 0 },
    html("h2", {}, title),
    html("p", {}, trace.opening),
    html("p", { class: "fault" }, trace.violation ?? "This run does not violate the property."),
    trace.loopFrom !== null && html("p", {}, loop),
    html(
      "div",
      { class: "controls" },
      [button("First", "Home"), button("← Back", "ArrowLeft"), button("Next →", "ArrowRight"), button("Last", "End")],
      position,
      html("span", { class: "faint" }, "Keys: ← → Home End"),
    ),
    sentence,
    html(
      "div",
      { class: "panes" },
      html(
        "div",
        {},
        html("h3", {}, "Steps"),
        picture,
        html("h3", {}, "What is broken, and the rules at stake"),
        trace.rules.map(rule),
      ),
      html(
        "div",
        {},
        hasTree && [
          html("h3", {}, "Blocks"),
          tree,
          html("p", { class: "faint" }, "Dashed: proposed. Solid: certified. Filled: final."),
        ],
        html("h3", {}, "State after this step"),
        state,
      ),
    ),
    html("p", { class: "faint" }, trace.note),
  );
  steppers.set(view, (key) => {
    if (!Object.hasOwn(keys, key)) return false;
    show(keys[key]());
    return true;
  });
  return { view, start: () => show(last) };
}

const traces = [];

function sectionView(section) {
  const row = ({ name, verdict: outcome, note, counterexample }) => {
    const id = `trace-${traces.length + 1}`;
    if (counterexample) traces.push(traceView(`${section.title}: ${name}`, id, counterexample));
    const label = counterexample ? html("a", { href: `#${id}` }, name) : name;
    return html(
      "tr",
      {},
      html("td", {}, verdict(outcome)),
      html("th", {}, label),
      html("td", { class: "faint" }, note),
    );
  };
  const isOpen = report.sections.length === 1 || !["holds", "as listed"].includes(section.verdict);
  return html(
    "details",
    isOpen ? { class: "section", open: "" } : { class: "section" },
    html(
      "summary",
      {},
      verdict(section.verdict),
      section.title,
      " ",
      html("span", { class: "faint" }, section.notes[0]),
    ),
    section.notes.slice(1).map((note) => html("p", { class: "faint" }, note)),
    html("table", {}, section.rows.map(row)),
  );
}

document.title = report.title;
const summary = report.summary.map((line) => html("p", {}, line));
fill(document.body, {}, [html("h1", {}, report.title), summary, report.sections.map(sectionView)]);
for (const { view, start } of traces) {
  document.body.append(view);
  start();
}

// The keys go to the trace that has the focus, or else to the one that fills most of the window.
document.addEventListener("keydown", (event) => {
  const visible = (view) => {
    const { top, bottom } = view.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0);
  };
  const [likeliest] = [...steppers.keys()].sort((one, other) => visible(other) - visible(one));
  const focused = event.target.closest(".trace");
  const view = focused && visible(focused) > 0 ? focused : likeliest;
  if (!event.altKey && !event.ctrlKey && !event.metaKey && steppers.get(view)?.(event.key)) event.preventDefault();
});
