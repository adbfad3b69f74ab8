// One agent's episode: its figures, its chart, its network and its post-mortems.
"use strict";

const MOST_JOBS_IN_A_CARD = 8; // beyond that, the page's table of jobs serves better

function jobsTable(jobs) {
  const rows = jobs.map((job) => [
    job.name.startsWith(job.kind) ? job.name : `${job.name} (${job.kind})`,
    html("span", job.cut_short ? { class: "bad" } : {}, words(job.status)),
    duration(job.seconds),
    times(job.slowdown),
    amount(job.bytes_sent / 1e6),
  ]);
  return table([["Job"], ["Status"], ["Time", true], ["Over alone", true], ["MB sent", true]], rows);
}

// Remedies mark their code with backticks.
function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

function postMortem({ name, status, post_mortem: found }) {
  const events = found.timeline.map((event) => [secondsText(event.seconds), event.who, event.text]);
  return html(
    "section",
    { class: "post-mortem" },
    html("h4", {}, `Post-mortem: ${name} ${words(status)}`),
    html("p", {}, html("strong", {}, `First cause (${words(found.cause)}): `), found.first_cause),
    found.error && [html("h4", {}, "What its user sees"), html("pre", {}, found.error)],
    events.length > 0 && [html("h4", {}, "Timeline"), table([["Seconds", true], ["Who"], ["What"]], events)],
    html("h4", {}, "What to try"),
    html("ul", {}, found.remedies.map((remedy) => html("li", {}, withCode(remedy)))),
  );
}

function thinningNote({ steps_per_point: steps }) {
  const text =
    `Thinned to a point for every ${count(steps)} steps: mean caps, the commonest class, mean throughput ` +
    "with its peak behind it, the longest queue and round trip, and every drop.";
  return steps > 1 && html("p", { class: "note" }, text);
}

function lateNote({ late }) {
  const text =
    `${count(late.steps)} ${late.steps > 1 ? "steps" : "step"} ended late, in the grey bands; the longest took ` +
    `${duration(late.longest_seconds)}. The agent did not act meanwhile, and the charts show only means there.`;
  return late.steps > 0 && html("p", { class: "note late" }, text);
}

function penaltyNote(job) {
  if (!job.cut_short || job.charged_seconds === null) return null;
  const text = `${job.name} ${words(job.status)} after ${duration(job.seconds)}, and counts in the score with a penalty of ${duration(job.charged_seconds)}.`;
  return html("p", { class: "note penalty" }, text);
}

function cardBody(detail, network, save) {
  const { jobs, timeline } = detail;
  const chart = html("div", { class: "chart" });
  const saver = html("button", { class: "save" }, "Save SVG");
  saver.addEventListener("click", () => save(chart));
  const links = html("div", {}, html("h4", {}, "Hot links"), html("div", { class: "map" }));
  const tables = html(
    "div",
    {},
    html("h4", {}, "Hottest ports"),
    hotPortsTable(network, timeline),
    jobs.length <= MOST_JOBS_IN_A_CARD && [html("h4", {}, "Jobs"), jobsTable(jobs)],
    jobs.map(penaltyNote),
  );
  return [
    chart,
    saver,
    lateNote(timeline),
    thinningNote(timeline),
    html("div", { class: "details" }, links, tables),
    ...jobs.filter((job) => job.post_mortem).map(postMortem),
  ];
}

function card(episode, detail, network, hasNamesake) {
  const penalties = episode.tags.includes("failed") ? ", with penalties" : "";
  const score = episode.score_seconds === null ? "No score" : `Score ${duration(episode.score_seconds)}${penalties}`;
  const worst = episode.worst_slowdown === null ? [] : [`worst job ${episode.worst_slowdown.toFixed(2)}× its simulated time alone`];
  const figures = episode.crash === null ? [score, ...worst, `${count(episode.drops)} drops`] : [];
  if (detail?.timeline.pauses) figures.push(`ports paused for ${duration(detail.timeline.pauses.seconds)} in all`);
  const which = episode.policy ? `policy ${episode.policy}` : `run ${episode.run}`;
  if (hasNamesake) figures.push(which);
  const save = (chart) => saveChart(chart, episode, hasNamesake ? `${episode.agent}, ${which}` : episode.agent);
  const leftOut = `Its charts were left out to keep this page small. For them, run dc-gym report on the run folder ${episode.run}.`;
  return html(
    "article",
    { class: "card" },
    html("h3", {}, episode.agent, episode.tags.map((tag) => html("span", { class: `tag ${tag}` }, tag))),
    html("p", { class: "note" }, figures.join(" · ")),
    episode.crash !== null && html("pre", { class: "bad" }, episode.crash),
    detail ? cardBody(detail, network, save) : episode.crash === null && html("p", {}, leftOut),
    episode.doubts.map((doubt) => html("p", { class: "note" }, `Doubtful: ${doubt}.`)),
  );
}
