// One episode over time: jobs, caps, classes, throughput, queues, pauses, round trips and drops on one time axis.
"use strict";

const JOB_COLOURS = ["#5b4b9a", "#17837a", "#a0662b", "#a8467e", "#55702a", "#48657f"];
const CAP_COLOURS = [[0, "#06372a"], [0.25, "#1b9e77"], [0.6, "#9ad8c2"], [1, "#e2f2ec"]];
const CAP_KEY = CAP_COLOURS.map(([share, colour]) => `<span style="color:${colour}">■</span> ${percent(share)}`);
const CLASS_COLOURS = ["#e9e4f6", "#bcb0e2", "#8570c4", "#3f2d7d"]; // as with caps, darker is held back
const CLASS_KEY = CLASS_COLOURS.map((colour, index) => `<span style="color:${colour}">■</span> ${index}`);
const PAUSE_COLOURS = [[0, "#fbf4e9"], [0.01, "#f5d9a8"], [0.5, "#dd8a2c"], [1, "#7a3a06"]];
const PAUSE_KEY = PAUSE_COLOURS.slice(1).map(([share, colour]) => `<span style="color:${colour}">■</span> ${percent(share)}`);
// From the top down. One that `needs` a series is drawn only if a card on show has it.
const PANELS = [
  { axis: "yaxis", title: "Jobs and their rounds", pixels: 80 },
  { axis: "yaxis2", title: `Caps  ${CAP_KEY.join("  ")}`, pixels: 104 },
  { axis: "yaxis6", title: `Priority classes  ${CLASS_KEY.join("  ")} (last)`, pixels: 104, needs: "classes" },
  { axis: "yaxis3", title: "Delivered to all hosts", pixels: 88, unit: "rate" },
  { axis: "yaxis4", title: "Longest switch queue", pixels: 80, unit: "queue" },
  { axis: "yaxis8", title: `Time paused by PFC  ${PAUSE_KEY.join("  ")}`, pixels: 150, needs: "pauses" },
  { axis: "yaxis7", title: "Longest round trip", pixels: 64, unit: "rtt", needs: "peak_rtt_ms" },
  { axis: "yaxis5", title: "Drops a second", pixels: 78 },
];
// Each unit with its size in the timeline's own, from the smallest.
const UNITS = {
  rate: [["kbit/s", 1e-3], ["Mbit/s", 1], ["Gbit/s", 1e3], ["Tbit/s", 1e6]],
  queue: [["kB", 1e3], ["MB", 1e6]],
  rtt: [["µs", 1e-3], ["ms", 1], ["s", 1e3]],
};
const [MOST_JOB_ROWS, ROW_PIXELS, LABEL_LETTERS] = [30, 14, 16];
const GAP_PIXELS = 30;
const MARGIN = { r: 8, t: 24, b: 42 };
const MOST_ROUND_LINES = 60;

const jobColour = (index) => JOB_COLOURS[index % JOB_COLOURS.length];

function dropRates({ drops, edges_seconds: edges }) {
  return drops.map((dropped, point) => dropped / (edges[point + 1] - edges[point] || 1));
}

// An axis up to `most`, in the largest unit of which that is at least one.
function scaleOf(units, most) {
  const [unit, size] = units.findLast(([, each]) => each <= most) ?? units[0];
  return { unit, most: most / size, of: (values) => values.map((value) => value / size) };
}

// What all the cards on show share, so that equal heights mean equal figures.
function sharedScales(details) {
  const timelines = details.map((detail) => detail.timeline);
  const most = (of) => largest(timelines.map((timeline) => largest(of(timeline)))) || 1;
  const jobRows = Math.min(details[0]?.jobs.length ?? 0, MOST_JOB_ROWS);
  const [ofJobs, ...others] = PANELS.filter(({ needs }) => !needs || timelines.some((timeline) => timeline[needs]));
  return {
    panels: [{ ...ofJobs, pixels: Math.max(ofJobs.pixels, ROW_PIXELS * jobRows) }, ...others],
    seconds: most((timeline) => timeline.edges_seconds),
    rate: scaleOf(UNITS.rate, most((timeline) => timeline.peak_mbps)),
    queue: scaleOf(UNITS.queue, most((timeline) => timeline.peak_queue_bytes)),
    rtt: scaleOf(UNITS.rtt, most((timeline) => timeline.peak_rtt_ms ?? [0])),
    dropRate: most(dropRates),
    use: most((timeline) => timeline.port_use),
    portDrops: most((timeline) => timeline.port_drops),
  };
}

// The indices of the jobs that get a row. Where not all fit, they are those within the range:
// the chosen one and its sharers first, and then those that lost most.
function jobRows(jobs, chosen, [from, to]) {
  const all = jobs.map((_, index) => index);
  if (jobs.length <= MOST_JOB_ROWS) return all;
  const within = jobs.filter((job) => job.start_seconds < to && endOf(job) > from).sort((a, b) => loss(b) - loss(a));
  const first = chosen ? [chosen.job, ...chosen.sharers.filter((job) => within.includes(job))] : [];
  const kept = distinct([...first, ...within]).slice(0, MOST_JOB_ROWS);
  return all.filter((index) => kept.includes(jobs[index]));
}

function barColour(job, index, chosen) {
  if (!chosen) return jobColour(index);
  return job === chosen.job ? COLOURS.chosen : chosen.sharers.includes(job) ? COLOURS.sharer : "#aab3bf";
}

// A bar for each round, in alternating shades, and one for whatever time is left.
// A job that would be a sliver is one bar with an outline, which keeps it in sight.
function jobTrace(job, row, colour, rangeSeconds) {
  const isSliver = job.seconds < rangeSeconds / 50;
  const spans = [];
  let [from, done] = [job.start_seconds, 0];
  for (const [round, to] of isSliver ? [] : job.round_ends) {
    spans.push([from, to, round === done + 1 ? `round ${round}` : `rounds ${done + 1} to ${round}`]);
    [from, done] = [to, round];
  }
  if (!spans.length || job.status !== "finished") spans.push([from, endOf(job), words(job.status)]);
  const cutShort = (index) => index === spans.length - 1 && job.cut_short;
  const color = spans.map((_, index) => (cutShort(index) ? COLOURS.red : colour));
  return {
    type: "bar",
    orientation: "h",
    base: spans.map(([start]) => start),
    x: spans.map(([start, stop]) => stop - start),
    y: spans.map(() => row),
    width: 0.7,
    marker: {
      color,
      opacity: spans.map((_, index) => (index % 2 && !cutShort(index) ? 0.55 : 0.9)),
      line: { width: isSliver ? 2 : 0, color },
    },
    hovertext: spans.map(([start, stop, what]) => `${plotlyText(job.name)}: ${what}, ${duration(stop - start)}`),
    hoverinfo: "text",
  };
}

function eventTrace(job, row) {
  const events = job.post_mortem?.timeline ?? [];
  return {
    x: events.map((event) => event.seconds),
    y: events.map(() => row),
    mode: "markers",
    marker: { symbol: "diamond", size: 8, color: "#fff", line: { color: COLOURS.ink, width: 1 } },
    hovertext: events.map((event) => plotlyText(shortened(`${event.who}: ${event.text}`, 70))),
    hoverinfo: "text",
  };
}

function capsTrace(timeline, hosts) {
  return {
    type: "heatmap",
    yaxis: "y2",
    x: timeline.edges_seconds,
    z: hosts.map(({ index }) => timeline.cap_percent[index]),
    zmin: 0,
    zmax: 100,
    colorscale: CAP_COLOURS,
    showscale: false,
    text: hosts.map(({ name }) => Array(timeline.drops.length).fill(plotlyText(name))),
    hovertemplate: "%{text}: cap %{z}% at %{x:.6~f} s<extra></extra>",
  };
}

// An episode without classes had every host in the first.
function classesTrace(timeline, hosts) {
  const bands = CLASS_COLOURS.length;
  return {
    ...capsTrace(timeline, hosts),
    yaxis: "y6",
    z: hosts.map(({ index }) => timeline.classes?.[index] ?? timeline.drops.map(() => 0)),
    zmin: -0.5,
    zmax: bands - 0.5,
    colorscale: CLASS_COLOURS.flatMap((colour, index) => [[index / bands, colour], [(index + 1) / bands, colour]]),
    hovertemplate: "%{text}: class %{z} at %{x:.6~f} s<extra></extra>",
  };
}

// A row for each paused port. The earliest are on top, so pauses spread downwards.
function pausesTrace(timeline) {
  const { ports, percent: z } = timeline.pauses ?? { ports: ["none"], percent: [timeline.drops.map(() => 0)] };
  return {
    ...capsTrace(timeline, []),
    yaxis: "y8",
    z,
    colorscale: PAUSE_COLOURS,
    text: ports.map((name) => Array(timeline.drops.length).fill(plotlyText(name))),
    hovertemplate: "%{text}: paused %{z}% of the time at %{x:.6~f} s<extra></extra>",
  };
}

// A value holds for the stretch that ends at its time.
function stairs(timeline, yaxis, values, colour, hover, more = {}) {
  return {
    yaxis,
    x: timeline.edges_seconds,
    y: [values[0], ...values],
    mode: "lines",
    line: { shape: "vh", width: 1, color: colour },
    fill: "tozeroy",
    fillcolor: `${colour}40`,
    hovertemplate: `${hover} at %{x:.6~f} s<extra></extra>`,
    ...more,
  };
}

function seriesTraces(timeline, { rate, queue, rtt }) {
  const dropCounts = { customdata: [timeline.drops[0], ...timeline.drops] };
  const series = (yaxis, scale, values, colour, prefix = "") =>
    stairs(timeline, yaxis, scale.of(values), colour, `${prefix}%{y:.4~r} ${scale.unit}`);
  return [
    ...(timeline.steps_per_point > 1 ? [series("y3", rate, timeline.peak_mbps, "#a9c3e8", "peak ")] : []),
    series("y3", rate, timeline.mean_mbps, COLOURS.blue),
    series("y4", queue, timeline.peak_queue_bytes, COLOURS.amber),
    ...(timeline.peak_rtt_ms ? [series("y7", rtt, timeline.peak_rtt_ms, "#48657f")] : []),
    stairs(timeline, "y5", dropRates(timeline), COLOURS.red, "%{customdata} drops", dropCounts),
  ];
}

// Lines down through every panel: where each round ends, and where a job was cut short. With a chosen
// job, they are its start and its end.
function guides(jobs, chosen) {
  const line = (x, color, dash) => ({
    type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, opacity: 0.5, line: { color, dash, width: 1 },
  });
  if (chosen) return [chosen.job.start_seconds, endOf(chosen.job)].map((at) => line(at, COLOURS.chosen, "solid"));
  const rounds = jobs.flatMap((job, row) => job.round_ends.map(([, at]) => line(at, jobColour(row), "dot")));
  const ends = jobs.filter((job) => job.cut_short).map(endOf);
  return [...(rounds.length <= MOST_ROUND_LINES ? rounds : []), ...ends.map((at) => line(at, COLOURS.red, "dash"))];
}

// Bands through every panel, as one shape however many there are.
function lateBands({ late, edges_seconds: edges }) {
  const path = late.points.map((point) => `M${edges[point]},0V1H${edges[point + 1]}V0Z`).join("");
  const band = { type: "path", name: "late", path, yref: "paper", fillcolor: "rgba(95, 107, 122, 0.4)", line: { width: 0 } };
  return path ? [band] : [];
}

// A stream's jobs differ in how their names end.
function rowLabel(name) {
  const letters = [...name];
  return letters.length > LABEL_LETTERS ? shortened(name, LABEL_LETTERS - 5) + letters.slice(-5).join("") : name;
}

function namedRows(names, mostLabels, rowCount = names.length) {
  const every = Math.ceil(names.length / mostLabels);
  const rows = names.map((_, row) => row).filter((row) => row % every === 0);
  const ticktext = rows.map((row) => plotlyText(rowLabel(names[row])));
  return { tickvals: rows, ticktext, range: [rowCount - 0.5, -0.5], showgrid: false, ticks: "" };
}

const plotPixels = (panels) => panels.reduce((sum, { pixels }) => sum + GAP_PIXELS + pixels, -GAP_PIXELS);

// Each panel with the share of the plot's height that it spans.
function stacked(panels) {
  const share = (count) => 1 - plotPixels(panels.slice(0, count)) / plotPixels(panels);
  return panels.map((panel, n) => {
    const bottom = share(n + 1);
    return { ...panel, domain: [bottom, Math.min(bottom + panel.pixels / plotPixels(panels), 1)] };
  });
}

function panelTitle({ axis, title, unit }, scales, jobCount, rowCount) {
  if (axis === "yaxis" && rowCount < jobCount) return `${rowCount} of ${count(jobCount)} jobs; zoom for the others`;
  return unit ? `${title}, ${scales[unit].unit}` : title;
}

function chartLayout({ jobs, timeline }, hosts, scales, { simulated, range, rows, chosen }) {
  const upTo = (most) => ({ range: [0, 1.06 * most], nticks: 4, exponentformat: "SI" });
  const [jobNames, hostNames] = [rows.map((index) => jobs[index].name), hosts.map((host) => host.name)];
  const pausedNames = timeline.pauses?.ports ?? ["none"];
  const names = [...[...jobs, ...hosts].map(({ name }) => name), ...pausedNames];
  const left = 12 + 6.2 * largest([6, ...names.map((name) => rowLabel(name).length)]);
  const axes = {
    yaxis: namedRows(jobNames, MOST_JOB_ROWS, Math.min(jobs.length, MOST_JOB_ROWS)),
    yaxis2: namedRows(hostNames, 8),
    yaxis3: upTo(scales.rate.most),
    yaxis4: upTo(scales.queue.most),
    yaxis5: upTo(scales.dropRate),
    yaxis6: namedRows(hostNames, 8),
    yaxis7: upTo(scales.rtt.most),
    yaxis8: namedRows(pausedNames, 12),
  };
  const panels = stacked(scales.panels);
  const common = { fixedrange: true, zeroline: false, gridcolor: COLOURS.rule, ticklabelstandoff: 4 };
  const lateKey = timeline.late.steps ? " (grey: late steps)" : "";
  const time = { text: (simulated ? "Simulated seconds" : "Seconds") + lateKey, standoff: 6, font: { size: 11 } };
  return {
    ...Object.fromEntries(panels.map(({ axis, domain }) => [axis, { ...common, ...axes[axis], domain }])),
    xaxis: { anchor: "y5", range: [...range], title: time, showgrid: false, zeroline: false, ticks: "outside", showline: true },
    annotations: panels.map((panel) => ({
      text: panelTitle(panel, scales, jobs.length, rows.length),
      x: 0, xshift: -left, y: panel.domain[1], yshift: 4,
      xref: "paper", yref: "paper", xanchor: "left", yanchor: "bottom", showarrow: false,
    })),
    shapes: [...guides(jobs, chosen), ...lateBands(timeline)],
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger has to scroll the page
    barmode: "overlay",
    hovermode: "closest",
    showlegend: false,
    margin: { ...MARGIN, l: left },
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: COLOURS.ink },
  };
}

// With a chosen job, the panels of caps and classes hold only its hosts.
function drawChart(node, detail, network, scales, shown) {
  const [{ jobs, timeline }, { range, rows, chosen }] = [detail, shown];
  const indices = chosen?.hosts.length ? chosen.hosts : [...Array(network.hosts).keys()];
  const hosts = indices.map((index) => ({ index, name: network.nodes[index].name }));
  const traces = [
    ...rows.map((index, row) => jobTrace(jobs[index], row, barColour(jobs[index], index, chosen), range[1] - range[0])),
    ...rows.map((index, row) => eventTrace(jobs[index], row)),
    capsTrace(timeline, hosts),
    ...(scales.panels.some(({ needs }) => needs === "classes") ? [classesTrace(timeline, hosts)] : []),
    ...(scales.panels.some(({ needs }) => needs === "pauses") ? [pausesTrace(timeline)] : []),
    ...seriesTraces(timeline, scales),
  ];
  node.style.height = `${MARGIN.t + plotPixels(scales.panels) + MARGIN.b}px`;
  const config = {
    responsive: true,
    displayModeBar: false, // its buttons need a mouse, so the page has its own
    showAxisDragHandles: false,
    doubleClick: false,
    showTips: false,
  };
  return Plotly.react(node, traces, chartLayout(detail, hosts, scales, shown), config);
}
