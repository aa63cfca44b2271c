// Draws the report. The user's text reaches the page only as text nodes.
"use strict";

const VERDICTS = ["parallel", "guarded", "reduction", "sparse", "serial", "unknown"];
const EDGE_KINDS = ["flow", "anti", "output"];
const TRACK_WIDTH = 9;
const MOST_TRACKS = 14;

const report = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function duration(seconds) {
  if (seconds >= 1) return `${seconds.toFixed(2)} s`;
  return seconds >= 1e-3 ? `${(seconds * 1e3).toFixed(1)} ms` : `${(seconds * 1e6).toFixed(0)} µs`;
}

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Keeps each quoted name in one piece.
const prose = (text) => text.split(/(?<![a-z])'([^']+)'/).map((part, i) => i % 2 ? make("code", "name", part) : part);

function drawVerdict(loop) {
  const box = make("div", `verdict ${loop.verdict}`, make("span", "badge", loop.verdict), ...prose(loop.reason));
  box.dataset.verdict = loop.verdict;
  if (loop.runs !== "inside_op") {
    for (const note of loop.notes ?? []) {
      const file = note.file === loop.file ? "line " : `${note.file}:`;
      box.append(make("p", "", `${file}${note.line}: `, ...prose(note.text)));
    }
  }
  if (loop.fate) box.append(make("p", "", loop.fate));
  if (loop.advice && loop.runs === "as_written") {
    box.append(make("p", "advice", ...prose(`To free the loop, ${loop.advice}.`)));
  }
  return box;
}

function drawCode(text, marks) {
  const characters = Array.from(text);
  const code = make("code", "");
  let next = 0;
  for (const mark of marks.sort((a, b) => a.column - b.column)) {
    const begin = mark.column - 1;
    if (begin < next) continue;
    code.append(characters.slice(next, begin).join(""));
    next = begin + mark.length;
    code.append(make("mark", mark.verdict, characters.slice(begin, next).join("")));
    code.lastChild.title = mark.text;
  }
  code.append(characters.slice(next).join(""));
  return code;
}

function drawSource(fn) {
  const source = make("div", "source");
  const loops = groupBy(fn.loops, (loop) => loop.line);
  const notes = fn.loops.flatMap((loop) => (loop.notes ?? []).map((note) => ({...note, verdict: loop.verdict})));
  const marks = groupBy(notes.filter((note) => note.file === fn.file), (note) => note.line);
  for (let number = fn.line; number <= fn.last_line; number++) {
    const here = loops.get(number) ?? [];
    const line = make("div", here.length ? `line loop ${here[0].verdict}` : "line",
                      drawCode(report.sources[fn.file][number - 1] ?? "", marks.get(number) ?? []));
    line.dataset.line = number;
    source.append(line, ...here.map(drawVerdict));
  }
  return source;
}

function drawStep(step) {
  const [tone, title] = "kernel" in step ? ["op", `op: ${step.kernel}`]
      : "callee" in step ? ["call", `${step.callee}()`] : ["plain", `serial ${step.what}`];
  const facts = make("dl", "");
  for (const key of ["split", "reads", "writes"]) {
    if (!step[key]?.length) continue;
    facts.append(make("dt", "", key), make("dd", "", ...step[key].map((name) => make("code", "name", name))));
  }
  const node = make("div", `step ${tone}`,
                    make("div", "top", make("strong", "", title), make("span", "where", `line ${step.line}`)), facts);
  if (step.guards?.length) node.title = `Split if ${step.guards.join(", and ")}`;
  node.tabIndex = 0;
  return node;
}

// One arrow for each pair of steps, of their strongest kind. Short arrows get the tracks nearest the steps.
function routeArrows(edges) {
  const arrows = [...groupBy(edges, (edge) => `${edge.from_op} ${edge.to_op}`).values()].map((group) => ({
    from: group[0].from_op,
    to: group[0].to_op,
    kind: EDGE_KINDS.find((kind) => group.some((edge) => edge.kind === kind)),
    label: group.map((edge) => `${edge.kind}: ${edge.name}`).join("\n"),
  }));
  const tracks = [];
  for (const arrow of arrows.sort((a, b) => (a.to - a.from) - (b.to - b.from))) {
    const fits = (track) => track.every((other) => other.to <= arrow.from || arrow.to <= other.from);
    arrow.track = tracks.findIndex(fits);
    if (arrow.track < 0) arrow.track = tracks.push([]) - 1;
    tracks[arrow.track].push(arrow);
  }
  return {arrows, tracks: tracks.length};
}

function drawArrows(canvas, nodes, arrows, tracks, edge) {
  const shape = (tag, attributes) => {
    const element = document.createElementNS(canvas.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  canvas.replaceChildren(...arrows.map((arrow) => {
    const top = nodes[arrow.from].offsetTop + nodes[arrow.from].offsetHeight - 12;
    const bottom = nodes[arrow.to].offsetTop + 14;
    const x = edge - 14 - (edge - 16) * arrow.track / tracks;
    const title = shape("title", {});
    title.textContent = arrow.label;
    arrow.element = shape("g", {class: arrow.kind});
    arrow.element.append(
        title,
        shape("path", {class: arrow.kind, d: `M${edge} ${top}H${x + 6}q-6 0 -6 6V${bottom - 6}q0 6 6 6H${edge - 6}`}),
        shape("path", {class: "head", d: `M${edge} ${bottom}l-7 -4v8z`}));
    return arrow.element;
  }));
}

function drawGraph(fn, source) {
  if (!fn.steps.length) return make("div", "graph empty", "No loop or call here is known to touch memory.");
  const nodes = fn.steps.map(drawStep);
  const canvas = byId("canvas").content.firstElementChild.cloneNode();
  const steps = make("div", "steps", canvas, ...nodes);
  const {arrows, tracks} = routeArrows(fn.edges);
  const edge = tracks ? 16 + Math.min(tracks, MOST_TRACKS) * TRACK_WIDTH : 0;
  steps.style.paddingLeft = `${edge}px`;
  canvas.setAttribute("width", edge);
  new ResizeObserver(() => drawArrows(canvas, nodes, arrows, tracks, edge)).observe(steps);
  nodes.forEach((node, id) => {
    const line = () => source.querySelector(`[data-line="${fn.steps[id].line}"]`);
    const light = (on) => () => {
      line()?.classList.toggle("lit", on);
      steps.classList.toggle("focused", on);
      for (const arrow of arrows) arrow.element?.classList.toggle("lit", on && [arrow.from, arrow.to].includes(id));
    };
    node.onmouseenter = node.onfocus = light(true);
    node.onmouseleave = node.onblur = light(false);
    node.onclick = () => line()?.scrollIntoView({block: "nearest", behavior: "smooth"});
  });
  return make("div", "graph", steps);
}

function drawFunction(fn, index, total) {
  const timed = "seconds" in fn;
  const share = timed && total > 0 ? 100 * fn.seconds / total : 0;
  const heading = make("h3", "", fn.name, make("span", "where", `${fn.file}:${fn.line}`));
  if (timed) heading.append(make("span", "badge call", `${duration(fn.seconds)}, ${share.toFixed(1)}% of the time in ops`));
  const source = drawSource(fn);
  fn.section = make("section", "", heading, make("div", "panes", source, drawGraph(fn, source)));
  fn.section.id = `f${index}`;
  const link = make("a", "", make("span", "name", fn.name),
                    make("span", "where", timed ? duration(fn.seconds) : fn.ops.length ? plural(fn.ops.length, "op") : ""));
  link.href = `#${fn.section.id}`;
  link.title = `${fn.name} in ${fn.file}`;
  link.style.setProperty("--share", `${share}%`);
  fn.entry = make("li", "", link);
  byId("functions").append(fn.section);
  byId("index").append(fn.entry);
}

function collectFunctions() {
  const loops = groupBy(report.loops, (loop) => loop.file);
  const edges = groupBy(report.dependencies, (edge) => edge.function_index);
  return report.functions.map((fn, index) => ({
    ...fn,
    loops: (loops.get(fn.file) ?? []).filter((loop) => fn.line <= loop.line && loop.line <= fn.last_line),
    steps: [...fn.ops, ...fn.calls, ...fn.serial].sort((a, b) => a.id - b.id),
    edges: edges.get(index) ?? [],
  })).filter((fn) => fn.loops.length || fn.steps.length);
}

function main() {
  const functions = collectFunctions();
  const total = functions.reduce((sum, fn) => sum + (fn.seconds ?? 0), 0);
  const files = [...new Set(functions.map((fn) => fn.file))];
  const ops = functions.reduce((sum, fn) => sum + fn.ops.length, 0);
  const subject = files.length === 1 ? files[0] : plural(files.length, "file");
  document.title = `Sluice: ${subject}`;
  byId("title").textContent = `${subject}: ${plural(report.loops.length, "loop")}, ${plural(ops, "op")}`;
  byId("order").textContent = functions.some((fn) => "seconds" in fn) ? "By measured time in ops" : "In source order";
  if (report.loops_in_headers) {
    byId("legend").append(` ${plural(report.loops_in_headers, "loop")} in headers: --headers adds them.`);
  }
  functions.forEach((fn, index) => drawFunction(fn, index, total));

  const hidden = new Set();
  const filter = () => {
    const words = byId("search").value.toLowerCase();
    for (const fn of functions) {
      const shows = !hidden.size || fn.loops.some((loop) => !hidden.has(loop.verdict));
      fn.section.hidden = fn.entry.hidden = !shows || !`${fn.name} ${fn.file}`.toLowerCase().includes(words);
    }
    for (const box of document.querySelectorAll(".verdict")) box.hidden = hidden.has(box.dataset.verdict);
  };
  byId("search").oninput = filter;
  for (const verdict of VERDICTS) {
    const count = report.loops.filter((loop) => loop.verdict === verdict).length;
    if (!count) continue;
    const button = make("button", `badge ${verdict}`, `${count} ${verdict}`);
    button.setAttribute("aria-pressed", true);
    button.onclick = () => {
      if (!hidden.delete(verdict)) hidden.add(verdict);
      button.setAttribute("aria-pressed", !hidden.has(verdict));
      filter();
    };
    byId("totals").append(button);
  }
}

main();
