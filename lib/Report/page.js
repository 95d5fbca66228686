"use strict";

const page = JSON.parse(document.getElementById("data").textContent);
const { report } = page;
const files = new Map(
  page.sources.map((source, id) => [source.file, { ...source, id, lines: new Map(source.lines) }]),
);

// Building nodes. A string always becomes a text node.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

function html(tag, attributes, ...children) {
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  return fill(document.createElement(tag), named, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Sets 'names'[0, 1:2] in the typeface of code. */
function prose(message) {
  const parts = message.split(/((?<!\w)'[^']*'(?:\[[\d:, ]*\])?)/);
  return parts.map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

// Source

const getLine = (at) => files.get(at.file)?.lines.get(at.line);
const getPosition = (at) => `${at.file.split("/").pop()}:${at.line}`;

function link(at) {
  if (at.file === null) return null;
  const target = getLine(at) === undefined ? {} : { href: `#s${files.get(at.file).id}-${at.line}` };
  return html("a", { ...target, title: at.file }, html("code", {}, getPosition(at)));
}

function snippet(at) {
  if (getLine(at) === undefined) return null;
  const lines = [-2, -1, 0, 1, 2]
    .map((offset) => [at.line + offset, getLine({ ...at, line: at.line + offset })])
    .filter(([, text]) => text !== undefined);
  const indent = Math.min(...lines.map(([, text]) => text.search(/\S/)).filter((n) => n >= 0));
  const row = ([line, text]) =>
    html("div", { class: line === at.line ? "hit" : "", "data-line": line }, text.slice(indent));
  return html("div", "code", lines.map(row));
}

function place(at, number, message) {
  const badge = number && html("span", "badge", String(number));
  return html("div", "place", html("p", {}, badge, link(at), prose(message)), snippet(at));
}

function sourceCard(source) {
  const tones = new Map();
  const tint = (at, tone) => at.file === source.file && !tones.has(at.line) && tones.set(at.line, tone);
  for (const finding of report.findings) for (const at of finding.locations) tint(at, finding.severity);
  for (const at of report.advice ?? []) tint(at, "advice");
  const row = ([line, text]) => {
    const hit = tones.has(line) ? `hit ${tones.get(line)}` : "";
    const skip = line > 1 && !source.lines.has(line - 1) ? " skip" : "";
    return html("div", { id: `s${source.id}-${line}`, class: hit + skip, "data-line": line }, text);
  };
  const title = ["Source: ", html("code", {}, source.file), !source.isWhole && html("span", "soft", " (in part)")];
  return html("details", "card source", html("summary", {}, title), html("div", "code", [...source.lines].map(row)));
}

// Timelines

const ROW = 24;
const MARGIN = 4;
const BREAK = 4;
const ACTIVITIES = ["wait", "arrive", "access", "copy", "mma", "fence"];
const isNotable = (slice) => slice.isMarked || slice.isCited;

function measure({ label, isMarked, isCited }) {
  const limit = isMarked ? 300 : isCited ? 150 : 260;
  return Math.min(label.length * (isMarked ? 6.6 : 5.8) + 12, limit);
}

/** Returns the top of each track, the column of their names, and the height. */
function layOutTracks({ tracks, slices }) {
  const tops = new Map();
  const names = html("div", "tracks");
  let height = 0;
  const add = (kind, name, size) => {
    const label = names.appendChild(html("div", { class: kind, title: name }, name));
    label.style.height = `${size}px`;
    height += size;
  };
  for (const block of new Set(tracks.map((track) => track.block))) {
    add("block", block, ROW);
    for (const track of tracks.filter((each) => each.block === block)) {
      tops.set(track.id, height);
      const lanes = slices.filter((slice) => slice.track === track.id).map((slice) => slice.lane);
      add("track", track.name, (Math.max(...lanes) + 1) * ROW + 2 * MARGIN);
    }
  }
  return { tops, names, height };
}

/** Only the order of times matters, so each gets the room that the labels before it need. */
function layOutTimes(excerpt, step, getWidth) {
  const times = [...new Set(excerpt.slices.flatMap((slice) => [slice.start, slice.end]))];
  const xs = new Map();
  let x = 8 - step;
  for (const time of times.sort((a, b) => a - b)) {
    x += step + (excerpt.breaksBefore.includes(time) ? BREAK : 0);
    for (const slice of excerpt.slices)
      if (slice.end === time) x = Math.max(x, (xs.get(slice.start) ?? x) + getWidth(slice));
    xs.set(time, x);
  }
  return { xs, width: x + 8 };
}

/** Returns the widest layout that fits, in which notable slices keep their labels. */
function fitTimes(excerpt, room) {
  const attempt = (scale) =>
    layOutTimes(excerpt, 2 + 4 * scale, (slice) => measure(slice) * (isNotable(slice) ? 1 : Math.min(scale, 1)));
  let [low, high] = [0, 16];
  for (let round = 0; round < 14; ++round) {
    const scale = (low + high) / 2;
    if (attempt(scale).width <= room) low = scale;
    else high = scale;
  }
  return { ...attempt(low), width: Math.max(attempt(low).width, room - 1) };
}

function drawPlot(excerpt, { tops, height }, { xs, width }, detail) {
  const getTop = (slice) => tops.get(slice.track) + MARGIN + slice.lane * ROW;
  const arrows = excerpt.arrows.map((ends) => {
    const [from, to] = ends.map((index) => excerpt.slices[index]);
    const down = getTop(to) >= getTop(from) ? 1 : -1;
    const [x1, y1] = [xs.get(from.end) - 2, getTop(from) + ROW / 2 + down * 9];
    const [x2, y2] = [xs.get(to.end) - 2, getTop(to) + ROW / 2 - down * 9];
    const curve = `M${x1} ${y1}C${x1} ${y1 + down * 14} ${x2} ${y2 - down * 14} ${x2} ${y2}`;
    const kind = isNotable(from) && isNotable(to) ? "arrow cited" : "arrow";
    return svg("path", { class: kind, d: `${curve}m-3 ${-down * 4}l3 ${down * 4}l3 ${-down * 4}` });
  });
  const slices = excerpt.slices.map((slice, index) => {
    const box = { x: xs.get(slice.start), y: getTop(slice) + 3, height: ROW - 6 };
    box.width = xs.get(slice.end) - box.x;
    const role = slice.isMarked ? "marked" : slice.isCited ? "cited" : "";
    const node = svg(
      "g",
      { class: `slice ${slice.activity} ${role}`, tabindex: role ? 0 : -1 },
      svg("title", {}, slice.name),
      svg("rect", { ...box, rx: 3 }),
      box.width > 30 && svg("svg", { ...box, width: box.width - 3 }, svg("text", { x: 5, y: 13 }, slice.label)),
    );
    const select = () => {
      const line = html("code", {}, getLine(slice)?.trim());
      detail.replaceChildren(html("span", {}, html("b", {}, slice.name), " ", link(slice), " ", line));
      arrows.forEach((arrow, id) => arrow.classList.toggle("lit", excerpt.arrows[id].includes(index)));
    };
    node.addEventListener("mouseenter", select);
    node.addEventListener("focus", select);
    return node;
  });
  const rules = [...tops.values()].map((y) => svg("path", { class: "rule", d: `M0 ${y}H${width}` }));
  const times = [...xs.keys()];
  const breaks = excerpt.breaksBefore.map((time) => {
    const x = xs.get(times[times.indexOf(time) - 1]);
    return svg("rect", { class: "break", x, width: xs.get(time) - x, height });
  });
  const inFront = arrows.filter((arrow) => arrow.classList.contains("cited"));
  return svg("svg", { width, height }, breaks, rules, arrows, slices, inFront);
}

const shareLine = (a, b) => a.file !== null && a.file === b.file && a.line === b.line;

/** A marked slice gets the number of the location that it shares a line with. */
function timeline(excerpt, locations = []) {
  for (const slice of excerpt.slices) {
    const numbers = locations.flatMap((at, index) => (shareLine(at, slice) ? [index + 1] : []));
    const isNumbered = slice.isMarked && locations.length > 1 && numbers.length === 1;
    slice.label = isNumbered ? `(${numbers[0]}) ${slice.name}` : slice.name;
  }
  const tracks = layOutTracks(excerpt);
  const plot = html("div", "plot");
  const wide = html("input", { type: "checkbox" });
  const { length } = excerpt.slices;
  const count = length < excerpt.total ? `${length} of the ${excerpt.total} recorded events of these blocks.` : "";
  const breaks = excerpt.breaksBefore.length ? " Shaded stretches are cut short." : "";
  const cited = excerpt.slices.some((slice) => slice.isCited) ? " The explanation names the outlined events." : "";
  const detail = html("p", "soft detail", `${count}${cited}${breaks} Point at an event for its source.`);
  const draw = () => {
    if (!plot.clientWidth) return;
    const times = wide.checked
      ? layOutTimes(excerpt, 6, measure)
      : fitTimes(excerpt, plot.clientWidth);
    plot.replaceChildren(drawPlot(excerpt, tracks, times, detail));
    const marked = excerpt.slices.findLast((slice) => slice.isMarked);
    if (marked) plot.scrollLeft = times.xs.get(marked.start) - plot.clientWidth / 2;
  };
  wide.addEventListener("change", draw);
  redraws.push(draw);
  const used = ACTIVITIES.filter((activity) => excerpt.slices.some((slice) => slice.activity === activity));
  const title = html(
    "div",
    "title",
    html("h3", {}, "Timeline"),
    html("span", "soft", "Time is logical: it shows order, not duration."),
    used.map((activity) => html("span", `soft key ${activity}`, activity)),
    html("label", "soft", wide, "All labels"),
  );
  return html("div", "stack", title, html("div", "timeline", tracks.names, plot), detail);
}

// Findings

const redraws = [];
const getTitle = (finding) => `${finding.kind} [${finding.rule}]`;
const getConsequences = (index) => [...report.findings.keys()].filter((each) => report.findings[each].cause === index);

function heading(finding, tag) {
  const count = finding.count > 1 && html("span", "soft", `${finding.count} times`);
  return [html("span", "chip", finding.severity), " ", html(tag, {}, getTitle(finding)), " ", count];
}

function findingBody(index) {
  const { message, fix, locations, explanation } = report.findings[index];
  const places = locations.map((at, own) => place(at, locations.length > 1 && own + 1, own ? at.message : ""));
  const steps = explanation?.map((at) => html("li", {}, prose(at.message), link(at)));
  return [
    html("p", "message", prose(message)),
    fix && html("p", "fix", html("b", {}, "Fix"), prose(fix)),
    (locations.length > 1 || locations[0].file !== null) && html("div", "places", places),
    steps && html("div", "stack", html("h3", {}, "How it came about"), html("ul", "steps", steps)),
    page.excerpts[index] && timeline(page.excerpts[index], locations),
    getConsequences(index).map(consequenceCard),
  ];
}

function consequenceCard(index) {
  const finding = report.findings[index];
  return html(
    "details",
    { class: `card consequence ${finding.severity}`, id: `f${index}` },
    html("summary", {}, "Consequence: ", heading(finding, "b")),
    html("div", "stack", findingBody(index)),
  );
}

function findingCard(index) {
  const finding = report.findings[index];
  const attributes = { class: `card finding ${finding.severity}`, id: `f${index}` };
  return html("article", attributes, html("div", "title", heading(finding, "h2")), findingBody(index));
}

function contents(roots) {
  const entry = (index) => {
    const { severity, locations: [own] } = report.findings[index];
    const title = html("a", { href: `#f${index}` }, getTitle(report.findings[index]));
    const position = own.file !== null && html("span", "soft", getPosition(own));
    return html("div", `title ${severity}`, html("span", "chip", severity), title, position);
  };
  return html("nav", "card", roots.map(entry));
}

function listCard(tone, title, locations, whenEmpty) {
  const items = locations.length ? locations.map((at) => place(at, 0, at.message)) : whenEmpty;
  return html("section", `card ${tone}`, html("h2", {}, title), items);
}

/** Has one item for each assumption, with a link to each op that relies on it. */
function assumptionsCard(assumptions) {
  const entry = (id) => {
    const places = assumptions.filter((at) => at.id === id);
    const links = places.map((at) => [" ", link(at)]);
    return html("li", {}, html("b", {}, id), ": ", prose(places[0].message), links.flat());
  };
  const ids = [...new Set(assumptions.map((at) => at.id))];
  return html("section", "card assumptions", html("h2", {}, "What it assumes"), html("ul", "steps", ids.map(entry)));
}

const roots = getConsequences(undefined);
document.title = `mgpu: ${report.verdict}`;
fill(document.body, {}, [
  html("header", report.verdict, html("h1", {}, document.title), html("p", {}, report.summary.replace(/^\w+: /, ""))),
  roots.length > 2 && contents(roots),
  roots.map(findingCard),
  report.unverified.length > 0 && listCard("passed", "Why it is not verified", report.unverified),
  report.assumptions?.length > 0 && assumptionsCard(report.assumptions),
  report.advice && listCard("advice", "Advice", report.advice, "Found nothing to remove or loosen."),
  page.overview && html("section", "card", timeline(page.overview)),
  [...files.values()].map(sourceCard),
  page.omissions.length > 0 &&
    html(
      "section",
      "card omissions",
      html("h3", {}, "Left out of the timelines"),
      html("ul", "steps soft", page.omissions.map((omission) => html("li", {}, omission))),
    ),
]);

const redraw = () => redraws.forEach((draw) => draw());
redraw();
addEventListener("resize", redraw);
// A folded timeline has no width to fit until it is opened.
document.querySelectorAll(".consequence").forEach((card) => card.addEventListener("toggle", redraw));
// Not every browser unfolds the target of a link.
document.addEventListener("click", ({ target }) => {
  const id = target.closest("a[href]")?.getAttribute("href").slice(1);
  if (id) document.getElementById(id).closest("details")?.setAttribute("open", "");
});
