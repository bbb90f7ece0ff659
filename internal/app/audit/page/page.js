"use strict";
// Names and messages are anyone's text. They reach the page only as text nodes, through html() and svg().

const report = JSON.parse(document.getElementById("report").textContent);
const now = Date.parse(report.time);
const HOUR = 3600e3, DAY = 24 * HOUR, WEEK = 7 * DAY;
const WEEKS = 52, PASSED = -1, LATER = WEEKS;
const ROWS_AT_ONCE = 100, BRANCHES_AT_ONCE = 12;

const FLAGS = {
  "expired": { title: "Expired", tone: "bad", hint: "past its end date" },
  "overdue": { title: "Overdue", tone: "bad", hint: report.maxAge ? `late, or older than ${report.maxAge}` : "missed its rotation" },
  "expiring": { title: "Expiring", tone: "warn", hint: `within ${report.expiringWithin}` },
  "stale-pod": { title: "Stale in a pod", tone: "warn", hint: "has a former value" },
  "stale-copy": { title: "Stale copy", tone: "warn", hint: "differs from its source" },
  "unused": { title: "Unused", tone: "calm", hint: "no consumer found" },
  "unmanaged": { title: "Unmanaged", tone: "calm", hint: "nothing rotates it" },
};

const view = { flag: null, week: null, words: [], column: "Flags", descending: false, limit: ROWS_AT_ONCE };

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const byId = id => document.getElementById(id);

const number = n => n.toLocaleString("en");
const plural = (n, one, many = one + "s") => `${number(n)} ${n === 1 ? one : many}`;
const date = time => new Date(time).toISOString().slice(0, 10);
const timeOf = text => text ? Date.parse(text) : Infinity;
const weekOf = time => time <= now ? PASSED : Math.min(Math.floor((time - now) / WEEK), LATER);
const keyOf = ref => JSON.stringify([ref.kind, ref.namespace, ref.name, ref.member ?? ""]);
const placeOf = ref => [[ref.namespace, ref.name].filter(Boolean).join("/"), ref.member].filter(Boolean).join(" on ");
const ownerOf = c => c.managedBy ? `${c.managedBy.kind} ${c.managedBy.name}` : "";

function lengthOf(milliseconds) {
  if (milliseconds < 2 * HOUR) return Math.floor(Math.max(milliseconds, 0) / 60e3) + "m";
  if (milliseconds < 2 * DAY) return Math.floor(milliseconds / HOUR) + "h";
  if (milliseconds < 730 * DAY) return Math.floor(milliseconds / DAY) + "d";
  return Math.floor(milliseconds / (365 * DAY)) + "y";
}

function toneOf(state) {
  if (["stale", "missing", "behind", "stuck"].includes(state)) return "is-bad";
  if (["unknown", "detached", "rolling"].includes(state)) return "is-unsure";
  return state === "current" ? "is-good" : "is-plain";
}
const TONES = ["is-bad", "is-unsure", "is-good", "is-plain"];
const gravityOf = item => TONES.indexOf(toneOf(item.state));

// An entry is a credential with what sorting and filtering need, worked out once.
const entries = report.items.map(c => {
  const flags = c.findings.map(finding => finding.flag);
  const timesOf = field => c.values.map(value => timeOf(value[field])).filter(Number.isFinite);
  const expiries = timesOf("expiry"), rotations = timesOf("nextRotation");
  const rank = flags.length ? Object.keys(FLAGS).indexOf(flags[0]) : Object.keys(FLAGS).length;
  const names = [placeOf(c), ownerOf(c), c.type, ...[...c.copies, ...c.consumers].map(ref => `${ref.kind} ${placeOf(ref)}`)];
  return {
    credential: c, flags, expiries, rotations, rank, isOpen: false,
    weeks: { expiry: new Set(expiries.map(weekOf)), rotation: new Set(rotations.map(weekOf)) },
    text: names.join("\n").toLowerCase(),
  };
});

function change(part) {
  Object.assign(view, { limit: ROWS_AT_ONCE }, part);
  draw();
}

// The tiles count each flag, and filter by it.

function drawTiles() {
  byId("tiles").append(...report.summary.map(({ flag, flagged, unchecked }) =>
    html("button", { class: `tile ${flagged ? FLAGS[flag].tone : "none"}`, "data-flag": flag, click: () => change({ flag: view.flag === flag ? null : flag }) },
      html("span", { class: "count" }, number(flagged)),
      html("strong", {}, FLAGS[flag].title),
      html("small", {}, FLAGS[flag].hint),
      unchecked && html("small", {}, `${number(unchecked)} not checked`))));
}

// The timeline has a column for each week, with expiries above the axis and rotations below it.

const CHART = { width: 1300, height: 216, left: 80, step: 22, axis: 106, tallest: 60 };
const xOfTime = time => CHART.left + (time - now) / WEEK * CHART.step;

function nameOfWeek(week) {
  if (week === PASSED) return "already passed";
  if (week === LATER) return `after ${date(now + WEEKS * WEEK)}`;
  return `${date(now + week * WEEK)} to ${date(now + (week + 1) * WEEK)}`;
}

function drawTimeline(shown) {
  const counts = new Map();
  for (const entry of shown) {
    for (const [kind, weeks] of Object.entries(entry.weeks)) {
      for (const week of weeks) {
        if (!counts.has(week)) counts.set(week, { expiry: 0, rotation: 0 });
        counts.get(week)[kind]++;
      }
    }
  }
  const most = Math.max(...[...counts.values()].flatMap(Object.values));
  const columns = [...counts].sort(([a], [b]) => a - b).map(([week, count]) => weekColumn(week, count, most));
  // An empty timeline keeps its height, or the search box would jump while someone types in it.
  if (columns.length === 0) columns.push(svg("text", { x: CHART.width / 2, y: CHART.axis - 12, "text-anchor": "middle" }, "None of these credentials has an expiry or a scheduled rotation."));
  byId("timeline").replaceChildren(svg("svg", { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "group", "aria-label": "Timeline" }, calendar(), columns));
}

function calendar() {
  const { left, axis, height, width } = CHART;
  const label = (x, y, text, anchor = "start") => svg("text", { x, y, "text-anchor": anchor }, text);
  const parts = [];
  const month = new Date(now);
  month.setUTCHours(0, 0, 0, 0);
  for (month.setUTCMonth(month.getUTCMonth() + 1, 1); month < now + WEEKS * WEEK; month.setUTCMonth(month.getUTCMonth() + 1)) {
    const x = xOfTime(month.getTime());
    const year = month.getUTCMonth() === 0 ? "numeric" : undefined;
    parts.push(svg("line", { class: "rule", x1: x, x2: x, y1: 20, y2: height }));
    if (x < xOfTime(now + WEEKS * WEEK) - 24) parts.push(label(x + 5, height - 4, month.toLocaleString("en", { month: "short", year, timeZone: "UTC" })));
  }
  return [
    ...parts,
    svg("line", { class: "rule", x1: 0, x2: width, y1: axis, y2: axis }),
    svg("line", { class: "now", x1: left, x2: left, y1: 2, y2: height - 18 }),
    label(left + 5, 12, "today"), label(0, 12, "↑ expiries"), label(0, height - 22, "↓ rotations"),
    label(36, height - 4, "passed", "middle"), label(width - 32, height - 4, "later", "middle"),
  ];
}

function weekColumn(week, count, most) {
  const { left, step, axis, tallest, height } = CHART;
  const isBucket = week === PASSED || week === LATER;
  const width = isBucket ? 2 * step : step;
  const x = { [PASSED]: 14, [LATER]: CHART.width - 54 }[week] ?? left + week * step;
  const bars = ["expiry", "rotation"].filter(kind => count[kind] > 0).flatMap(kind => {
    // The square root keeps a single credential in sight beside a week with thousands.
    const size = Math.max(3, tallest * Math.sqrt(count[kind] / Math.max(most, 4)));
    const isAbove = kind === "expiry";
    const text = count[kind] < 1000 || isBucket ? number(count[kind]) : Math.round(count[kind] / 1000) + "k";
    return [
      svg("rect", { class: `bar ${week === PASSED ? "late" : kind}`, x: x + 3, width: width - 6, y: isAbove ? axis - 1 - size : axis + 1, height: size, rx: 2 }),
      svg("text", { class: text.length > 2 && !isBucket ? "tight" : "", x: x + width / 2, y: isAbove ? axis - size - 5 : axis + size + 13, "text-anchor": "middle" }, text),
    ];
  });
  const title = `${nameOfWeek(week)}: ${plural(count.expiry, "expiry", "expiries")}, ${plural(count.rotation, "rotation")}`;
  const toggle = () => {
    change({ week: view.week === week ? null : week });
    document.querySelector(`.week[data-week="${week}"]`).focus({ preventScroll: true });
  };
  const keydown = event => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    toggle();
  };
  return svg("g", { class: "week", "data-week": week, role: "button", tabindex: 0, "aria-pressed": view.week === week, click: toggle, keydown },
    svg("title", {}, title), svg("rect", { class: "target", x, width, y: 18, height: height - 36, rx: 4 }), bars);
}

// The table.

const COLUMNS = [
  { title: "Credential", style: "name", order: e => placeOf(e.credential) },
  { title: "Flags", style: "flags", order: e => e.rank },
  { title: "Age", style: "age", order: e => now - timeOf(e.credential.since), largestFirst: true },
  { title: "Rotation", style: "date", order: e => timeOf(e.credential.nextRotation) },
  { title: "Expiry", style: "date", order: e => timeOf(e.credential.expiry) },
  { title: "Next 12 months", style: "year", order: nextEventOf },
  { title: "Backup", style: "backup", order: e => e.credential.backup },
  { title: "Spread", style: "reach", order: e => e.credential.copies.length + e.credential.consumers.length, largestFirst: true },
];

function nextEventOf(entry) { return Math.min(timeOf(entry.credential.expiry), timeOf(entry.credential.nextRotation)); }

function drawHead() {
  document.querySelector("#credentials thead").append(html("tr", {}, COLUMNS.map(({ title, style, largestFirst = false }) =>
    html("th", { class: style, scope: "col" },
      html("button", { click: () => change({ column: title, descending: view.column === title ? !view.descending : largestFirst }) }, title)))));
}

function sorted(list) {
  const { order } = COLUMNS.find(column => column.title === view.column);
  const compare = (a, b) => a < b ? -1 : Number(a > b);
  return list.map(entry => ({ entry, first: order(entry), second: nextEventOf(entry) }))
    .sort((a, b) => compare(a.first, b.first) * (view.descending ? -1 : 1) || compare(a.second, b.second))
    .map(({ entry }) => entry);
}

const dash = () => html("span", { class: "soft" }, "–");
const flagBadge = flag => html("span", { class: `flag ${FLAGS[flag].tone}` }, flag);

function dueCell(text) {
  if (!text) return html("td", {}, dash());
  const time = timeOf(text), isLate = time <= now;
  return html("td", {},
    html("time", { datetime: text, title: text, class: isLate ? "late" : "" }, isLate ? lengthOf(now - time) + " ago" : "in " + lengthOf(time - now)),
    html("small", {}, date(time)));
}

function yearPicture(entry) {
  if (entry.expiries.length + entry.rotations.length === 0) return null;
  const x = time => time <= now ? 5 : 14 + Math.min((time - now) / (WEEKS * WEEK), 1) * 114;
  const style = (time, kind) => `mark ${time <= now ? "late" : kind}`;
  return svg("svg", { width: 134, height: 18, viewBox: "0 0 134 18", "aria-hidden": true },
    svg("line", { class: "rule", x1: 14, x2: 128, y1: 9, y2: 9, "stroke-width": 2 }),
    svg("line", { class: "now", x1: 14, x2: 14, y1: 3, y2: 15 }),
    entry.expiries.map(time => svg("path", { class: style(time, "expiry"), d: `M${x(time)} 3l5 6-5 6-5-6z` })),
    entry.rotations.map(time => svg("circle", { class: style(time, "rotation"), cx: x(time), cy: 9, r: 3.5 })));
}

// spreadPicture has a square for each copy and a dot for each consumer, those with a problem first.
function spreadPicture(c) {
  const MOST = 14;
  const worstOf = (list, room) => [...list].sort((a, b) => gravityOf(a) - gravityOf(b)).slice(0, room);
  const copies = worstOf(c.copies, Math.max(MOST / 2, MOST - c.consumers.length));
  const consumers = worstOf(c.consumers, MOST - copies.length);
  if (copies.length + consumers.length === 0) return dash();
  return [
    svg("svg", { width: 11 * MOST, height: 14, "aria-hidden": true },
      copies.map((copy, i) => svg("rect", { class: `mark ${toneOf(copy.state)}`, x: 11 * i, y: 2, width: 9, height: 9, rx: 1 })),
      consumers.map((consumer, i) => svg("circle", { class: `mark ${toneOf(consumer.state)}`, cx: 11 * (copies.length + i) + 4.5, cy: 6.5, r: 4.5 }))),
    html("small", {}, [c.copies.length && plural(c.copies.length, "copy", "copies"), c.consumers.length && plural(c.consumers.length, "consumer")].filter(Boolean).join(", ")),
  ];
}

function rowsOf(entry) {
  const c = entry.credential;
  const opener = html("button", { "aria-expanded": entry.isOpen, title: placeOf(c) }, html("span", { class: "soft" }, c.namespace + "/"), html("strong", {}, c.name));
  const row = html("tr", { class: entry.isOpen ? "row open" : "row", click: toggle },
    html("td", {}, opener, html("small", {}, ownerOf(c) || `no owner · ${c.type}`)),
    html("td", {}, entry.flags.map(flagBadge), (c.unchecked ?? []).map(flag => html("span", { class: "flag unchecked", title: "could not be checked" }, flag + "?"))),
    html("td", {}, c.since ? lengthOf(now - timeOf(c.since)) : dash()),
    dueCell(c.nextRotation), dueCell(c.expiry),
    html("td", {}, yearPicture(entry)),
    html("td", { class: c.backup === "backed-up" ? "" : "soft" }, c.backup),
    html("td", {}, spreadPicture(c)));
  function toggle() {
    entry.isOpen = !entry.isOpen;
    row.classList.toggle("open", entry.isOpen);
    opener.setAttribute("aria-expanded", entry.isOpen);
    if (entry.isOpen) row.after(detailsOf(c));
    else row.nextElementSibling.remove();
  }
  return entry.isOpen ? [row, detailsOf(c)] : [row];
}

// The details of one credential.

function detailsOf(c) {
  const section = (title, ...content) => html("section", {}, html("h3", {}, title), ...content);
  const remarks = [
    ...c.findings.map(finding => html("p", {}, flagBadge(finding.flag), finding.message)),
    ...(c.notes ?? []).map(note => html("p", { class: "soft" }, note)),
  ];
  return html("tr", { class: "details" }, html("td", { colspan: COLUMNS.length },
    remarks.length && section("Findings", remarks),
    section("Spread", html("div", { class: "spread" }, treeOf(c))),
    c.values.length && section("Values", valuesOf(c))));
}

function valuesOf(c) {
  const cell = text => html("td", {}, text ? text.slice(0, 16).replace("T", " ") : dash());
  return html("table", { class: "values" },
    html("tr", {}, ["Name", "Since", "Next rotation", "Expiry", "Backup"].map(title => html("th", { scope: "col" }, title))),
    c.values.map(value => html("tr", {}, html("td", {}, value.name), cell(value.since), cell(value.nextRotation), cell(value.expiry), html("td", {}, value.backup))));
}

function treeOf(c) {
  const below = new Map();
  for (const [role, items] of [["consumer", c.consumers], ["copy", c.copies]]) {
    for (const item of items) {
      if (!below.has(keyOf(item.of))) below.set(keyOf(item.of), []);
      below.get(keyOf(item.of)).push({ ...item, role });
    }
  }
  // above guards against copies that form a cycle.
  const childrenOf = (item, above) => item.role === "consumer" || above.includes(keyOf(item)) ? [] : below.get(keyOf(item)) ?? [];
  const worstIn = (item, above) => childrenOf(item, above).reduce((worst, child) => Math.min(worst, worstIn(child, [...above, keyOf(item)])), gravityOf(item));

  function branch(item, above) {
    const path = [...above, keyOf(item)];
    const children = childrenOf(item, above).map(child => ({ child, worst: worstIn(child, path) })).sort((a, b) => a.worst - b.worst).map(({ child }) => child);
    const node = html("div", { class: `node ${item.role} ${toneOf(item.state)}` },
      html("small", {}, [item.role === "copy" && item.kind === "Secret" ? "Copy" : item.kind, item.state].filter(Boolean).join(" · ")),
      html("strong", {}, placeOf(item)),
      item.note && html("small", {}, item.note));
    return html("div", { class: "branch" }, node, children.length && html("div", { class: "children" }, someBranches(children, path, BRANCHES_AT_ONCE)));
  }

  function someBranches(items, above, limit) {
    const shown = items.slice(0, limit).map(item => branch(item, above));
    const rest = items.slice(limit);
    if (rest.length === 0) return shown;
    const more = html("div", { class: "branch" },
      html("button", { class: "plain", click: () => more.replaceWith(...someBranches(rest, above, ROWS_AT_ONCE)) }, `${number(rest.length)} more`));
    return [...shown, more];
  }

  const inputs = (c.inputs ?? []).map(input => `${input.kind} ${placeOf(input)}`).join(", ");
  const note = [c.managedBy && "by " + ownerOf(c), inputs && "from " + inputs].filter(Boolean).join(", ");
  return branch({ role: "source", kind: "Secret", namespace: c.namespace, name: c.name, note }, []);
}

function draw() {
  const hasFlag = entry => entry.flags.includes(view.flag) || entry.credential.unchecked?.includes(view.flag);
  const matching = entries.filter(entry => (view.flag === null || hasFlag(entry)) && view.words.every(word => entry.text.includes(word)));
  const shown = view.week === null ? matching : matching.filter(entry => entry.weeks.expiry.has(view.week) || entry.weeks.rotation.has(view.week));
  drawTimeline(matching);

  const rows = document.createDocumentFragment();
  for (const entry of sorted(shown).slice(0, view.limit)) rows.append(...rowsOf(entry));
  if (shown.length === 0) rows.append(html("tr", {}, html("td", { colspan: COLUMNS.length, class: "soft" }, entries.length ? "No credential matches." : "The audit found no credential.")));
  document.querySelector("#credentials tbody").replaceChildren(rows);

  const isFiltered = view.flag !== null || view.week !== null || view.words.length > 0;
  const total = plural(entries.length, "credential");
  byId("shown").textContent = [isFiltered ? `${number(shown.length)} of ${total}` : total, view.flag, view.week !== null && nameOfWeek(view.week)].filter(Boolean).join(" · ");
  byId("clear").hidden = !isFiltered;
  byId("more").hidden = shown.length <= view.limit;
  byId("all").textContent = `Show all ${number(shown.length)}`;
  for (const tile of byId("tiles").children) tile.setAttribute("aria-pressed", tile.dataset.flag === view.flag);
  for (const head of document.querySelectorAll("#credentials > thead th")) {
    if (head.textContent === view.column) head.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
    else head.removeAttribute("aria-sort");
  }
}

byId("search").addEventListener("input", event => change({ words: event.target.value.toLowerCase().split(/\s+/).filter(Boolean) }));
byId("next").addEventListener("click", () => change({ limit: view.limit + ROWS_AT_ONCE }));
byId("all").addEventListener("click", () => change({ limit: Infinity }));
byId("clear").addEventListener("click", () => {
  byId("search").value = "";
  change({ flag: null, week: null, words: [] });
});
// Paper has no button for the rest.
addEventListener("beforeprint", () => change({ limit: Infinity }));
drawTiles();
drawHead();
draw();
