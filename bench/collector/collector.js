// The peer of examples/collect: node collector.js PORT URL. It answers a request once its events are
// in PostgreSQL. All that have come during one INSERT go into the next, and two run at a time.

/** @typedef {{id: string, visitor: string, page: string, referrer: string, time?: number}} Given */

// Neither Node.js nor pg has its types here.
const { process, Buffer } = /** @type {any} */ (globalThis);
const { Pool } = process.mainModule.require("pg");
const { createServer } = process.mainModule.require("node:http");

const pool = new Pool({ connectionString: process.argv[3] });
const insert = `INSERT INTO events SELECT * FROM unnest($1::text[], $2::bigint[], $3::text[], $4::text[], $5::text[])
  ON CONFLICT DO NOTHING`;

/** @type {{events: Given[], answer: (status: number) => void}[]} */
let waiting = [];
let running = 0;

async function flush() {
  for (++running; waiting.length > 0; ) {
    const group = waiting;
    waiting = [];
    const events = group.flatMap((each) => each.events);
    const now = Date.now();
    const values = [
      events.map((event) => event.id),
      events.map((event) => event.time ?? now),
      events.map((event) => event.visitor),
      events.map((event) => event.page),
      events.map((event) => event.referrer),
    ];
    const status = await pool.query({ name: "insert", text: insert, values }).then(() => 200, () => 503);
    group.forEach((each) => each.answer(status));
  }
  --running;
}

/** @param {any} request @param {any} response */
async function serve(request, response) {
  if (request.method === "GET") {
    response.end(JSON.stringify((await pool.query("SELECT count(*)::int AS events FROM events")).rows[0]));
    return;
  }
  /** @type {Uint8Array[]} */
  const pieces = [];
  request.on("data", (/** @type {Uint8Array} */ piece) => pieces.push(piece));
  request.on("end", () => {
    const events = JSON.parse(Buffer.concat(pieces).toString());
    /** @param {number} status */
    const answer = (status) => {
      response.statusCode = status;
      response.end(`{"accepted":${status === 200 ? events.length : 0}}`);
    };
    waiting.push({ events, answer });
    if (running < 2) {
      flush();
    }
  });
}

pool
  .query("CREATE TABLE events (id text PRIMARY KEY, time bigint, visitor text, page text, referrer text)")
  .then(() => createServer(serve).listen(Number(process.argv[2]), "127.0.0.1"));
