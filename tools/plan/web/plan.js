
const isLatency = report.objective === "latency";
const result = isLatency ? report.makespan : report.time_per_sample;
const span = report.ops.reduce((end, op) => Math.max(end, op.end), 0) || 1;
const critical = new Set(report.critical_path);

const [scale, unit] =
    report.time_unit !== "s" || span >= 1 ? [1, report.time_unit] : span >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
const timeText = (time, digits = 5) => `${Number((time * scale).toPrecision(digits))} ${unit}`;

const size = {names: 110, axis: 22, ops: 26, transfer: 7, memory: 40, gap: 14, mostTransferRows: 4};

// Each device has a track: its ops, the transfers to it, and its memory.
function layOut() {
  const tracks = new Map(report.devices.map((device) => [device.name, {device, ops: [], transfers: [], ends: []}]));
  for (const op of report.ops) tracks.get(op.device).ops.push(op);
  for (const transfer of report.transfers.sort((a, b) => a.start - b.start)) {
    const {transfers, ends} = tracks.get(transfer.to);
    let row = ends.findIndex((end) => end <= transfer.start);
    if (row < 0) row = ends.length < size.mostTransferRows ? ends.length : ends.indexOf(Math.min(...ends));
    ends[row] = Math.max(ends[row] ?? 0, transfer.end);
    transfer.row = row;
    transfers.push(transfer);
  }
  let top = size.axis;
  for (const track of tracks.values()) {
    track.peak = track.device.levels.reduce((peak, [, bytes]) => Math.max(peak, bytes), 0);
    track.top = top + size.gap / 2;
    track.transferTop = track.top + size.ops + 2;
    track.memoryTop = track.transferTop + track.ends.length * size.transfer + 3;
    top = track.bottom = track.memoryTop + (track.peak > 0 ? size.memory : 0) + size.gap / 2;
  }
  return [...tracks.values()];
}

const tracks = layOut();
const canvas = byId("chart");
const view = {start: 0, end: span, width: 1};
const toX = (time) => size.names + (time - view.start) / (view.end - view.start) * view.width;
const toTime = (x) => view.start + (x - size.names) / view.width * (view.end - view.start);
const isShown = (item) => item.end >= view.start && item.start <= view.end;

function fitted(pen, text, width) {
  if (pen.measureText(text).width <= width) return text;
  let length = Math.min(text.length, Math.floor(width / 4));
  while (length > 0 && pen.measureText(text.slice(0, length) + "…").width > width) --length;
  return length > 1 ? text.slice(0, length) + "…" : "";
}

// Returns the part of the bar that is in view, which leaves a gap to the next.
function drawBar(pen, item, top, height) {
  const left = Math.max(toX(item.start), size.names);
  const width = Math.min(toX(item.end), size.names + view.width) - left;
  pen.fillRect(left, top, Math.max(width > 3 ? width - 1 : width, 0.7), height);
  return [left, width];
}

function drawMemory(pen, colours, track) {
  const {levels, memory} = track.device;
  const showsLimit = memory !== undefined && memory <= 4 * track.peak;
  const bottom = track.memoryTop + size.memory;
  const toY = (bytes) => bottom - bytes / (showsLimit ? memory : track.peak) * (size.memory - 2);
  const inView = (time) => toX(Math.min(Math.max(time, view.start), view.end));
  pen.beginPath();
  pen.moveTo(size.names, bottom);
  levels.forEach(([time, bytes], i) => {
    const end = levels[i + 1]?.[0] ?? span;
    if (!isShown({start: time, end})) return;
    pen.lineTo(inView(time), toY(bytes));
    pen.lineTo(inView(end), toY(bytes));
  });
  pen.lineTo(size.names + view.width, bottom);
  pen.fillStyle = colours.green;
  pen.globalAlpha = 0.45;
  pen.fill();
  pen.globalAlpha = 1;
  pen.fillStyle = colours.faint;
  pen.fillText(`peak ${bytesText(track.peak)}`, 0, bottom - 8);
  if (!showsLimit) return;
  pen.fillText(`limit ${bytesText(memory)}`, 0, track.memoryTop + 8);
  for (let x = 0; x < view.width; x += 8) pen.fillRect(size.names + x, toY(memory) - 1, 4, 1);
}

function drawTrack(pen, colours, track) {
  const wanted = byId("search").value.toLowerCase();
  pen.fillStyle = colours.rule;
  pen.fillRect(0, track.bottom, size.names + view.width, 1);
  pen.fillStyle = colours.ink;
  pen.fillText(fitted(pen, track.device.name, size.names - 8), 0, track.top + size.ops / 2);
  for (const op of track.ops.filter(isShown)) {
    pen.globalAlpha = op.name.toLowerCase().includes(wanted) ? 1 : 0.15;
    pen.fillStyle = critical.has(op.name) ? colours.red : colours.blue;
    const [left, width] = drawBar(pen, op, track.top, size.ops);
    if (width < 20) continue;
    pen.fillStyle = colours.card;
    pen.fillText(fitted(pen, op.name, width - 8), left + 4, track.top + size.ops / 2);
  }
  pen.globalAlpha = 1;
  pen.fillStyle = colours.amber;
  for (const transfer of track.transfers.filter(isShown))
    drawBar(pen, transfer, track.transferTop + transfer.row * size.transfer, size.transfer - 1);
  if (track.peak > 0) drawMemory(pen, colours, track);
}

function draw() {
  const colours = palette();
  const height = tracks.at(-1).bottom + 1;
  const pen = penFor(canvas, height);
  view.width = Math.max(canvas.clientWidth - size.names - 30, 50);
  pen.textAlign = "center";
  for (const time of ticks(view.start, view.end, view.width / 110)) {
    pen.fillStyle = colours.rule;
    pen.fillRect(toX(time), size.axis - 3, 1, height);
    pen.fillStyle = colours.faint;
    pen.fillText(timeText(time, 10), toX(time), 9);
  }
  pen.textAlign = "left";
  for (const track of tracks) drawTrack(pen, colours, track);
}

let isDrawDue = false;
function show(start, length) {
  view.start = Math.min(Math.max(start, 0), span - length);
  view.end = view.start + length;
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    draw();
  });
}

function zoom(factor, time = (view.start + view.end) / 2) {
  const old = view.end - view.start;
  const length = Math.min(Math.max(old * factor, span * 1e-7), span);
  show(time - (time - view.start) * length / old, length);
}

function describe(x, y) {
  const track = tracks.find((track) => y >= track.top && y < track.bottom);
  if (!track || x < size.names) return "";
  const at = (items, slack) => items.find((item) => toX(item.start) - slack <= x && x <= toX(item.end) + slack);
  const when = (item) => `${timeText(item.start)} to ${timeText(item.end)} (${timeText(item.end - item.start)})`;
  if (y < track.transferTop) {
    const op = at(track.ops, 0) ?? at(track.ops, 2);
    return op ? `${op.name}\n${op.site ? `${op.site.file}:${op.site.line}\n` : ""}${when(op)}` : "";
  }
  if (y < track.memoryTop) {
    const row = Math.floor((y - track.transferTop) / size.transfer);
    const transfer = at(track.transfers.filter((transfer) => transfer.row === row), 1);
    return transfer ? `${transfer.tensor}: ${bytesText(transfer.bytes)} from ${transfer.from}\n${when(transfer)}` : "";
  }
  const [, bytes] = track.device.levels.findLast(([time]) => time <= toTime(x));
  return `${bytesText(bytes)} at ${timeText(toTime(x))}`;
}

canvas.addEventListener("pointermove", (event) => {
  const length = view.end - view.start;
  if (event.buttons) show(view.start - event.movementX / view.width * length, length);
  const tip = byId("tip");
  tip.textContent = event.buttons ? "" : describe(event.offsetX, event.offsetY);
  tip.hidden = !tip.textContent;
  tip.style.left = `${Math.min(event.clientX + 12, innerWidth - 300)}px`;
  tip.style.top = `${event.clientY + 14}px`;
});
canvas.addEventListener("pointerleave", () => { byId("tip").hidden = true; });
canvas.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.25 : 0.8, toTime(event.offsetX));
}, {passive: false});
byId("in").addEventListener("click", () => zoom(0.5));
byId("out").addEventListener("click", () => zoom(2));
byId("all").addEventListener("click", () => show(0, span));
byId("search").addEventListener("input", () => zoom(1));

function loadBar(device) {
  const parts = [["blue", device.busy], ["amber", (device.load ?? device.busy) - device.busy]];
  return element("div", "bar", ...parts.map(([tone, time]) => {
    const part = element("span", tone);
    part.style.width = `${100 * time / (result || 1)}%`;
    return part;
  }));
}

byId("title").textContent = `A plan for ${report.objective}: ${report.ops.length} ops, by ${report.algorithm}`;
if (!isLatency) byId("caption").textContent = "Predicted timeline of one sample in an empty pipeline";
showFigures([
  [isLatency ? "Makespan" : "Time per sample", timeText(result) + (report.optimal ? ", optimal" : "")],
  ["Lower bound", timeText(report.lower_bound)],
  ["Critical path", timeText(report.critical_path_length)],
  ["Transfers", bytesText(report.transfers.reduce((sum, transfer) => sum + transfer.bytes, 0))],
  ...("recorded_time" in report
      ? [["With serial code", timeText(report.predicted_time)], ["Recorded", timeText(report.recorded_time)]] : []),
]);
fillTable(byId("devices"),
          ["Device", "Kind", "Ops", "Computes", ...(isLatency ? [] : ["With transfers"]), "Peak memory", "Limit", ""],
          report.devices.map((device) => [
            device.name, device.kind, device.ops, timeText(device.busy), ...(isLatency ? [] : [timeText(device.load)]),
            bytesText(device.peak_bytes), "memory" in device ? bytesText(device.memory) : "none", loadBar(device)]));
const unnamed = report.critical_path.length - 200;
byId("path").textContent = report.critical_path.slice(0, 200).join(" → ") + (unnamed > 0 ? ` → ${unnamed} more` : "");
drawAlways(draw);
