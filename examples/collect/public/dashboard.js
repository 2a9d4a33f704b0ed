// Shows the query API's figures, once a second. Whatever comes from there is put in as text.

/**
 * @typedef {object} Summary
 * @property {number} events
 * @property {number} visitors
 * @property {number} visits
 * @property {{page: string, count: number}[]} top_pages
 * @property {{referrer: string, count: number}[]} top_referrers
 * @typedef {{from: string, counts: number[]}} Series
 * @typedef {Record<string, {step: string, visitors: number}[]>} Funnels
 * @typedef {{file: string, lines: number, done: number, skipped: number, failure: string | null}} Progress
 */

/** Minutes in a bar, by the minutes in the plot. @type {Record<number, number>} */
const barMinutes = { 60: 1, 1440: 20, 10080: 120 };

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {string} tag @param {(string | Node)[]} children */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** @param {HTMLElement} bar @param {number} count @param {number} highest @param {string} title */
function scale(bar, count, highest, title) {
  bar.style.setProperty("--share", `${(100 * Math.max(count, 0)) / Math.max(highest, 1)}%`);
  bar.title = title;
  return bar;
}

/** @param {[string, number][]} rows */
function items(rows) {
  const highest = Math.max(...rows.map(([, count]) => count));
  return rows.map(([text, count]) =>
    scale(make("li", make("span", text), make("span", count.toLocaleString())), count, highest, text),
  );
}

/** Null if there is no such thing. @param {string} path */
async function ask(path) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(`api/${path}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(35_000),
  });
  byId("login").hidden = reply.status !== 401;
  const body = await reply.json();
  if (!reply.ok && reply.status !== 404) {
    throw new Error(body.detail ?? body.title);
  }
  return reply.ok ? body : null;
}

/** @param {Summary} summary */
function showSummary(summary) {
  for (const name of /** @type {const} */ (["events", "visitors", "visits"])) {
    byId(name).textContent = summary[name].toLocaleString();
  }
  byId("pages").replaceChildren(...items(summary.top_pages.map((each) => [each.page, each.count])));
  byId("referrers").replaceChildren(...items(summary.top_referrers.map((each) => [each.referrer, each.count])));
}

/** @param {Series} series */
function showSeries({ from, counts }) {
  const width = barMinutes[counts.length];
  const sums = Array.from({ length: counts.length / width }, (_, bar) =>
    counts.slice(bar * width, (bar + 1) * width).reduce((sum, count) => sum + count),
  );
  const highest = Math.max(...sums);
  /** @param {number} minute */
  const timeOf = (minute) =>
    new Date(Date.parse(from) + minute * 60_000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  byId("plot").replaceChildren(
    ...sums.map((sum, bar) => scale(make("div"), sum, highest, `${timeOf(bar * width)}: ${sum}`)),
  );
  byId("highest").textContent = highest.toLocaleString();
  byId("from").textContent = timeOf(0);
  byId("to").textContent = timeOf(counts.length);
}

/** @param {Funnels} funnels */
function showFunnels(funnels) {
  byId("funnels").replaceChildren(
    ...Object.entries(funnels).flatMap(([name, stages]) => [
      make("h3", name),
      make("ol", ...items(stages.map((stage) => [stage.step, stage.visitors]))),
    ]),
  );
}

/** @param {Record<string, number>} counters */
function showCounters(counters) {
  byId("counters").replaceChildren(...items(Object.entries(counters).sort((a, b) => b[1] - a[1]).slice(0, 10)));
}

/** @param {Progress | null} progress */
function describe(progress) {
  if (progress?.failure) {
    return `The import failed: ${progress.failure}`;
  }
  return progress && progress.done < progress.lines
    ? `Importing, ${Math.floor((100 * progress.done) / progress.lines)}%`
    : "Live";
}

async function refresh() {
  try {
    showSummary(await ask("summary"));
    showSeries(await ask(`minutes?minutes=${byId("span").value}`));
    showFunnels(await ask("funnels"));
    showCounters(await ask("counters"));
    byId("state").textContent = describe(await ask("import"));
  } catch (error) {
    byId("state").textContent = `Not live: ${/** @type {Error} */ (error).message}`;
  }
  setTimeout(refresh, 1000);
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value);
});
refresh();
