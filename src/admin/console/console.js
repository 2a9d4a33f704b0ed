// Shows /overview, once a second. Whatever comes from the service is put in as text.

/**
 * @typedef {{per_second: number, failures_per_second: number, p50: number, p99: number,
 *   total: number}} Load
 * @typedef {{time: number, level: string, process: string, message: string, fields: string}} Remark
 * @typedef {{index: number, pid: number, state: string, connections: number, sessions: number,
 *   restarts: number}} WorkerStatus
 * @typedef {object} Overview
 * @property {{state: string, version: number, uptime_seconds: number, workers: WorkerStatus[]}} status
 * @property {number} time
 * @property {Load} load
 * @property {number} lag_p99
 * @property {{protocol: string, route: string, load: Load}[]} cmds
 * @property {number[]} busy
 * @property {{path: string, build_id: string}[]} modules
 * @property {{session: string, calls: number}[]} hot_keys
 * @property {Remark[]} errors
 * @property {Remark[]} stalls
 */

const plottedMilliseconds = 120_000;

/** @type {{time: number, load: Load}[]} */
const past = [];

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    made.setAttribute(name, String(value));
  }
  made.textContent = text;
  return made;
}

/** @param {number} value */
function count(value) {
  return value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });
}

/** @param {number} seconds */
function duration(seconds) {
  const shown = (seconds < 1 ? seconds * 1000 : seconds).toLocaleString("en", {
    maximumSignificantDigits: 2,
  });
  return `${shown} ${seconds < 1 ? "ms" : "s"}`;
}

/** Nothing is known within the first bucket. @param {number} seconds */
function latency(seconds) {
  if (seconds === 0) {
    return "–";
  }
  return seconds <= 0.0001 ? "< 0.1 ms" : duration(seconds);
}

/** @param {number} seconds */
function age(seconds) {
  const [size, unit] = seconds >= 172_800 ? [86_400, "days"] : [3600, "hours"];
  if (seconds < 7200) {
    return seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} minutes`;
  }
  return `${Math.floor(seconds / size)} ${unit}`;
}

/** @param {string} id @param {(string | number)[][]} rows */
function fillTable(id, rows) {
  const cells = rows.map((row) => row.map((cell) => element("td", "", String(cell))));
  byId(id).replaceChildren(
    ...(rows.length > 0 ? cells : [[element("td", "none", "None")]]).map((row) =>
      element("tr", "", ...row),
    ),
  );
}

/** Entries that are there already stay, open or closed. @param {string} id @param {Remark[]} remarks */
function fillRemarks(id, remarks) {
  const list = byId(id);
  const keys = remarks.map((remark) => JSON.stringify(remark));
  if (list.dataset.keys === keys.join()) {
    return;
  }
  list.dataset.keys = keys.join();
  const open = [...list.querySelectorAll("details")].filter((each) => each.open);
  const entries = remarks.map((remark, index) => {
    const gist = remark.fields.match(/ (?:error|line|reason)=("(?:[^"\\]|\\.)+"|[^\s"]+)/)?.[1] ?? "";
    const time = element("time", "", new Date(remark.time).toLocaleTimeString("en-GB"));
    const entry = element(
      "details",
      "",
      element("summary", "", time, " ", element("span", remark.level, remark.message), " ", gist),
      element("pre", "", `${remark.process}:${remark.fields}`),
    );
    entry.dataset.key = keys[index];
    entry.toggleAttribute("open", open.some((each) => each.dataset.key === keys[index]));
    return entry;
  });
  list.replaceChildren(...(entries.length > 0 ? entries : [element("p", "none", "None")]));
}

/**
 * @param {string} id
 * @param {(keyof Load)[]} keys
 * @param {number} least The lowest that the top of the scale may be.
 * @param {(value: number) => string} label
 */
function plot(id, keys, least, label) {
  const [left, right, top, bottom] = [62, 596, 8, 150];
  const highest = Math.max(least, ...past.flatMap(({ load }) => keys.map((key) => load[key])));
  const decade = 10 ** Math.floor(Math.log10(highest));
  const scale = decade * ([1, 2, 4, 6].find((step) => step * decade >= highest) ?? 10);
  const now = past[past.length - 1].time;
  const x = (/** @type {number} */ time) => right - ((now - time) / plottedMilliseconds) * (right - left);
  const y = (/** @type {number} */ value) => bottom - (value / scale) * (bottom - top);
  byId(id).replaceChildren(
    ...[0, scale / 2, scale].flatMap((value) => [
      shape("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, label(value)),
    ]),
    shape("text", { x: left, y: 166 }, "2 minutes ago"),
    shape("text", { x: right, y: 166, "text-anchor": "end" }, "now"),
    ...keys.map((key, index) =>
      shape("polyline", {
        class: index === 0 ? "first" : "second",
        points: past.map(({ time, load }) => `${x(time)},${y(load[key])}`).join(" "),
      }),
    ),
  );
}

/** @param {Overview} view */
function show(view) {
  const { status, load } = view;
  const sum = (/** @type {"connections" | "sessions"} */ key) =>
    count(status.workers.reduce((total, worker) => total + worker[key], 0));
  const figures = {
    state: `${status.state}, version ${status.version}, up ${age(status.uptime_seconds)}`,
    rate: count(load.per_second),
    failures: count(load.failures_per_second),
    p99: latency(load.p99),
    lag: latency(view.lag_p99),
    connections: sum("connections"),
    sessions: sum("sessions"),
  };
  for (const [id, text] of Object.entries(figures)) {
    byId(id).textContent = text;
  }
  past.push({ time: view.time, load });
  past.splice(0, past.findIndex(({ time }) => time >= view.time - plottedMilliseconds));
  plot("rate-plot", ["per_second", "failures_per_second"], 2, count);
  plot("latency-plot", ["p50", "p99"], 0.001, duration);
  fillTable(
    "cmds",
    view.cmds.map(({ route, protocol, load: own }) => [
      route,
      protocol,
      count(own.per_second),
      count(own.failures_per_second),
      latency(own.p50),
      latency(own.p99),
      count(own.total),
    ]),
  );
  fillTable(
    "workers",
    status.workers.map((worker, index) => [
      worker.index,
      worker.pid,
      worker.state,
      `${Math.round(view.busy[index] * 100)}%`,
      count(worker.connections),
      count(worker.sessions),
      worker.restarts,
    ]),
  );
  fillTable("modules", view.modules.map(({ path, build_id }) => [path, build_id]));
  fillTable("hot-keys", view.hot_keys.map(({ session, calls }) => [session, count(calls)]));
  fillRemarks("errors", view.errors);
  fillRemarks("stalls", view.stalls);
}

async function refresh() {
  try {
    // Not against the page's own URL, which may hold a password.
    const reply = await fetch(new URL("overview", location.origin + location.pathname), {
      signal: AbortSignal.timeout(10_000),
    });
    if (!reply.ok) {
      throw new Error(`status ${reply.status}`);
    }
    show(await reply.json());
    byId("state").className = "";
  } catch (error) {
    byId("state").textContent = `No answer (${error}); the figures below are old`;
    byId("state").className = "lost";
  }
  setTimeout(refresh, 1000);
}

refresh();
