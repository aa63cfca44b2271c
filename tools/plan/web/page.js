"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// Strings become text, never markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const rounded = (number) => String(Number(number.toPrecision(4)));

function bytesText(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const unit = Math.min(5, Math.max(0, Math.floor(Math.log10(bytes) / 3)));
  return `${rounded(bytes / 1000 ** unit)} ${units[unit]}`;
}

function showFigures(figures) {
  for (const [name, value] of figures)
    byId("figures").append(element("div", "", element("dt", "", name), element("dd", "", value)));
  for (const note of report.notes) byId("notes").append(element("li", "", note));
}

function fillTable(table, head, rows) {
  table.replaceChildren(element("tr", "", ...head.map((cell) => element("th", "", cell))));
  for (const row of rows) table.append(element("tr", "", ...row.map((cell) => element("td", "", cell))));
}

// A canvas cannot read the style sheet's colours itself.
function palette() {
  const colours = {};
  for (const name of ["card", "rule", "ink", "faint", "blue", "red", "amber", "green", "violet"]) {
    const probe = document.body.appendChild(element("span", ""));
    probe.style.color = `var(--${name})`;
    colours[name] = getComputedStyle(probe).color;
    probe.remove();
  }
  return colours;
}

// Clears the canvas, and returns a pen that counts in the page's pixels.
function penFor(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = '12px system-ui, "DejaVu Sans", sans-serif';
  pen.textBaseline = "middle";
  return pen;
}

// About `count` round numbers from `low` to `high`.
function ticks(low, high, count) {
  const rough = (high - low) / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  const marks = [];
  for (let i = Math.ceil(low / step); i * step <= high; ++i) marks.push(i * step);
  return marks;
}

function drawAlways(draw) {
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  draw();
}
