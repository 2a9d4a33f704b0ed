// node load.mjs PORT gyre|socket.io CLIENTS ROOMS RATE SECONDS is the load for the chat rows. The
// clients take turns to send, at RATE messages a second in all, and each checks that it hears its
// room's once and in order. It reports and pauses as bench/load does under supervision.

import { once } from "node:events";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../build/peers/socket.io/", import.meta.url));
const Socket = require("ws");

const [port, protocol] = process.argv.slice(2, 4);
const [clientCount, roomCount, rate, seconds] = process.argv.slice(4).map(Number);
const host = `127.0.0.1:${Number(port)}`;
const roomSize = clientCount / roomCount;
const text = "x".repeat(64);
const warmUpSeconds = 3;

setTimeout(() => fail("out of time"), 1000 * (180 + Math.min(seconds, 600)));

function fail(reason) {
  console.error(`chat load: ${reason}`);
  process.exit(1);
}

async function post(path, token, body, method = "POST") {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const reply = await fetch(`http://${host}/api/${path}`, { method, headers, body });
  if (!reply.ok) fail(`${path}: ${await reply.text()}`);
  return JSON.parse((await reply.text()) || "{}");
}

/** Each connects a user, and gives a function that calls an event. */
const protocols = {
  async gyre(name, room, { onAnswer, onMessage }) {
    const { token } = await post("users", "", JSON.stringify({ name, password: "correct horse" }));
    await post(`rooms/${room}`, token, "{}", "PUT");
    const socket = open(`/socket?ticket=${(await post("tickets", token, "{}")).ticket}`);
    socket.on("message", (bytes) => {
      const { id, error, topic, data } = JSON.parse(bytes);
      if (id !== undefined) onAnswer(error);
      else if (topic === "messages") onMessage(data);
    });
    await once(socket, "open");
    return (event, data) => socket.send(JSON.stringify({ event, id: 1, data }));
  },

  // The packets of Engine.IO 4 and Socket.IO 5, whose own client is too slow to be the load.
  async "socket.io"(user, _room, { onAnswer, onMessage }) {
    const socket = open("/socket.io/?EIO=4&transport=websocket");
    await once(socket, "message");
    socket.send(`40${JSON.stringify({ user })}`);
    await once(socket, "message");
    socket.on("message", (bytes) => {
      const packet = String(bytes);
      if (packet === "2") socket.send("3");
      else if (packet.startsWith("431")) onAnswer(JSON.parse(packet.slice(3))[0]);
      else onMessage(JSON.parse(packet.slice(2))[1]);
    });
    return (event, data) => socket.send(`421${JSON.stringify([event, data])}`);
  },
};

function open(path) {
  const socket = new Socket(`ws://${host}${path}`, { perMessageDeflate: false });
  return socket.on("close", () => fail("the server has closed a socket"));
}

/** When each message was due. Message N is for room N modulo the number of rooms. */
const due = [];
let latencies = [];
let answers = 0;

async function connect(index) {
  const room = `r${index % roomCount}`;
  let expected = index % roomCount;
  const call = await protocols[protocol](`u${index}`, room, {
    onAnswer: (error) => (error ? fail(JSON.stringify(error)) : ++answers),
    onMessage(message) {
      if (Number(message.id) !== expected || message.text !== text) fail("a message is wrong");
      latencies.push(performance.now() - due[expected]);
      expected += roomCount;
    },
  });
  call("open", { room });
  return (number) => call("send", { room, id: String(number), text });
}

async function until(isDone) {
  while (!isDone()) await new Promise(setImmediate);
}

async function run(senders, span) {
  const [first, start] = [due.length, performance.now()];
  const end = first + Math.ceil(rate * span);
  const timeOf = (number) => start + (1000 * (number - first)) / rate;
  latencies = [];
  await until(() => {
    while (due.length < end && timeOf(due.length) <= performance.now()) {
      const number = due.push(timeOf(due.length)) - 1;
      senders[number % clientCount](number);
    }
    return latencies.length === (end - first) * roomSize && answers === clientCount + end;
  });
  const report = { requests: latencies.length, seconds: (performance.now() - start) / 1000 };
  const sorted = Float64Array.from(latencies).sort();
  const at = (share) => 1000 * sorted[Math.floor(share * sorted.length)];
  return { ...report, p50_us: at(0.5), p99_us: at(0.99), p999_us: at(0.999) };
}

async function announce(report) {
  console.log(JSON.stringify(report));
  await once(process.stdin, "data");
}

process.stdin.on("end", () => fail("the supervisor has gone"));
const senders = [];
let started = 0;
await Promise.all(
  Array.from({ length: 50 }, async () => {
    for (let index; (index = started++) < clientCount; ) senders[index] = await connect(index);
  }),
);
await until(() => answers === clientCount);
await announce(await run(senders, warmUpSeconds));
await announce(await run(senders, seconds));
process.exit(0);
