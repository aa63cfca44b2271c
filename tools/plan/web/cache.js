
const tones = {lru: "red", lrc: "amber", lerc: "violet", distance: "green", auto: "blue", "lower bound": "faint"};
const canvas = byId("chart");
const margin = {left: 70, right: 24, top: 12, bottom: 26};
const percent = (share) => `${rounded(100 * share)}%`;
const shareOf = (run) => run.capacity / report.peak_bytes;

let chosen = report.capacities[0];
const runs = report.capacities.toSorted((a, b) => a.capacity - b.capacity);
const widest = shareOf(runs.at(-1));
const toX = (share) => margin.left + share / widest * (canvas.clientWidth - margin.left - margin.right);

function drawLines() {
  const colours = palette();
  const height = 400;
  const pen = penFor(canvas, height);
  const measure = byId("measure").value;
  const isBytes = measure === "bytes_moved";
  const lines = runs[0].policies.map(({name}, i) => [name, runs.map((run) => run.policies[i][measure])]);
  if (isBytes) lines.push(["lower bound", runs.map((run) => run.lower_bound)]);
  const highest = isBytes ? Math.max(1, ...lines.flatMap(([, values]) => values)) : 1;
  const toY = (value) => height - margin.bottom - value / highest * (height - margin.top - margin.bottom);

  pen.textAlign = "right";
  for (const value of ticks(0, highest, 8)) {
    pen.fillStyle = colours.rule;
    pen.fillRect(margin.left, toY(value), toX(widest) - margin.left, 1);
    pen.fillStyle = colours.faint;
    pen.fillText(isBytes ? bytesText(value) : percent(value), margin.left - 8, toY(value));
  }
  pen.textAlign = "center";
  for (const share of ticks(0, widest, canvas.clientWidth / 100)) pen.fillText(percent(share), toX(share), height - 10);
  pen.fillRect(toX(shareOf(chosen)), margin.top, 1, toY(0) - margin.top);

  // Earlier lines are wider, so that equal ones all show.
  lines.forEach(([name, values], order) => {
    pen.strokeStyle = pen.fillStyle = colours[tones[name]];
    pen.lineWidth = [6, 4, 2, 4, 2, 1.5][order];
    pen.setLineDash(name === "lower bound" ? [5, 4] : []);
    const points = values.map((value, i) => [toX(shareOf(runs[i])), toY(value)]);
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
    for (const [x, y] of points) pen.fillRect(x - 2.5, y - 2.5, 5, 5);
  });
}

function choose(run) {
  chosen = run;
  byId("caption").textContent =
      `At ${bytesText(run.capacity)} (${percent(shareOf(run))}), in blocks of ${bytesText(run.block_bytes)}`;
  fillTable(byId("policies"), ["Policy", "Moved", "Loaded", "Written back", "Hit ratio", "All-inputs hit ratio"], [
    ...run.policies.map((policy) => [
      policy.name, bytesText(policy.bytes_moved), bytesText(policy.bytes_loaded), bytesText(policy.bytes_written_back),
      percent(policy.hit_ratio), percent(policy.all_inputs_hit_ratio)]),
    ["lower bound", bytesText(run.lower_bound), "", "", "", ""]]);
}

canvas.addEventListener("click", (event) => {
  const distance = (run) => Math.abs(toX(shareOf(run)) - event.offsetX);
  choose(runs.reduce((a, b) => distance(b) < distance(a) ? b : a));
  drawLines();
});
byId("measure").addEventListener("change", drawLines);
for (const [name, tone] of Object.entries(tones)) byId("legend").append(element("span", `key ${tone}`, name));
showFigures([["Ops", report.ops], ["Iterations", report.iterations], ["Window", `${report.window} ops`],
             ["Peak footprint", bytesText(report.peak_bytes)]]);
choose(chosen);
drawAlways(drawLines);
