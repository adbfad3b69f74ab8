// The map of the network with its hot links, and the table of the hottest.
"use strict";

const MAP = { width: 480, height: 290, margin: 26, mostLabels: 32 };
const HOT_PORTS = 5;

const portName = (network, port) => network.ports[port].map((node) => network.nodes[node].name).join(" → ");

function portsOf(network, timeline) {
  return network.ports.map(([from, to], index) => ({
    from: network.nodes[from],
    to: network.nodes[to],
    name: portName(network, index),
    use: timeline.port_use[index],
    drops: timeline.port_drops[index] ?? 0,
    queueBytes: timeline.port_peak_queue_bytes[index], // a host's own port has no such reading
  }));
}

function place(node) {
  const { width, height, margin } = MAP;
  return [margin + node.x * (width - 2 * margin), margin + node.y * (height - 2 * margin)];
}

function along(port, share) {
  const [from, to] = [place(port.from), place(port.to)];
  return from.map((start, axis) => start + share * (to[axis] - start));
}

const labelOf = (node) => shortened(node.name, 8);
const halfWidth = (label) => 3.1 * label.length + 3;

function labelsFit(nodes) {
  const collide = (a, b) => {
    const [[ax, ay], [bx, by]] = [place(a), place(b)];
    return Math.abs(ax - bx) < halfWidth(labelOf(a)) + halfWidth(labelOf(b)) && Math.abs(ay - by) < 12;
  };
  return nodes.length <= MAP.mostLabels && !nodes.some((a, n) => nodes.slice(0, n).some((b) => collide(a, b)));
}

function drawNodes(nodes, kind, roleOf = () => "") {
  const radius = Math.max(Math.min(200 / nodes.length, 11), 1.5);
  const labelled = labelsFit(nodes);
  return nodes.map((node, index) => {
    const [x, y] = place(node);
    const label = labelled ? labelOf(node) : "";
    const half = Math.max(radius, labelled ? halfWidth(label) : 0);
    const box = { x: x - half, y: y - 0.8 * radius, width: 2 * half, height: 1.6 * radius };
    const shape = svg("rect", { ...box, class: `${kind} ${roleOf(index)}`, rx: kind === "host" ? radius : 2 });
    return svg("g", {}, svg("title", {}, node.name), shape, label && svg("text", { x, y }, label));
  });
}

// The ports that a job's data crosses, with its busiest the thickest.
function drawPath(ports, job) {
  return job.ports.map((index) => {
    const [[x1, y1], [x2, y2]] = [along(ports[index], 0), along(ports[index], 1)];
    return svg("line", { class: "path", x1, y1, x2, y2, "stroke-width": index === job.busiest?.port ? 7 : 1.5 });
  });
}

function drawNetwork(network, timeline, scales, chosen) {
  const sharing = chosen?.sharers.flatMap((job) => hostsOf(job, network)) ?? [];
  const roleOf = (host) => (chosen?.hosts.includes(host) ? "chosen" : sharing.includes(host) ? "sharer" : "");
  const ports = portsOf(network, timeline).sort((a, b) => a.use - b.use);
  const thickest = ports.length > 150 ? 2.5 : 6;
  const told = (port) => svg("title", {}, `${port.name}: ${percent(port.use)} used, ${count(port.drops)} drops`);
  const names = new Set(ports.map((port) => port.name));
  const halves = ports.map((port) => {
    const isWhole = !names.has(`${port.to.name} → ${port.from.name}`); // a GPU's inner link has no counter
    const [[x1, y1], [x2, y2]] = [along(port, 0), along(port, isWhole ? 1 : 0.5)];
    const heat = Math.min(port.use / scales.use, 1);
    const stroke = `color-mix(in srgb, ${COLOURS.blue} ${percent(heat)}, #d9dee5)`;
    return svg("line", { x1, y1, x2, y2, stroke, "stroke-width": thickest * (0.2 + 0.8 * heat) }, told(port));
  });
  const drops = ports.filter((port) => port.drops).map((port) => {
    const [cx, cy] = along(port, 0.36);
    const r = thickest * (0.5 + 1.3 * Math.sqrt(port.drops / scales.portDrops));
    return svg("circle", { class: "drops", cx, cy, r }, told(port));
  });
  const [hosts, switches] = [network.nodes.slice(0, network.hosts), network.nodes.slice(network.hosts)];
  return svg(
    "svg",
    { class: "network", viewBox: `0 0 ${MAP.width} ${MAP.height}`, role: "img", "aria-label": "The network" },
    svg("g", { opacity: chosen ? 0.35 : 1 }, halves),
    chosen && drawPath(portsOf(network, timeline), chosen.job),
    drawNodes(hosts, "host", roleOf),
    drawNodes(switches, "switch"),
    drops,
  );
}

function hotPortsTable(network, timeline) {
  const hottest = portsOf(network, timeline).sort((a, b) => b.drops - a.drops || b.use - a.use);
  const rows = hottest.slice(0, HOT_PORTS).map((port) => [
    port.name,
    percent(port.use),
    port.queueBytes === undefined ? "–" : `${(port.queueBytes / 1e3).toFixed(1)} kB`,
    count(port.drops),
  ]);
  return table([["Port"], ["Mean use", true], ["Longest queue", true], ["Drops", true]], rows);
}
