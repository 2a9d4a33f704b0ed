// node crowd.mjs CLIENTS ROUNDS URL... keeps clients talking, in rooms of 20, while the test breaks
// the service. It prints "round N" when all are online and more has been said, and takes SIGUSR2
// to mean that the next fault has struck. At the end it checks what each client has heard.

import { deepEqual, equal } from "node:assert/strict";

import { request } from "../../examples/chat/web/api.js";
import { logIn, signUp } from "../../examples/chat/web/chat.js";
import { connect, password, pause, pooledFetch, until, wholeHistory } from "./clients.mjs";

const [size, rounds] = process.argv.slice(2, 4).map(Number);
const urls = process.argv.slice(4);
const roomSize = 20;
const speakersInRoom = 2;
const seconds = 40 + size / 50;

const anyOf = (list) => list[Math.floor(Math.random() * list.length)];

/** As a load balancer with health checks would. Only the first node outlasts the faults. */
function route(target) {
  const node = new URL(faults > 0 ? urls[0] : anyOf(urls));
  return Object.assign(new URL(target), { port: node.port });
}

let faults = 0;
let connections = 0;
let isTalking = true;
process.on("SIGUSR2", () => ++faults);
setTimeout(() => {
  throw new Error("out of time");
}, 1000 * seconds * (rounds + 2));

async function fill(name) {
  const members = [];
  for (let index = 0; index < roomSize; ++index) {
    const server = { url: anyOf(urls), fetch: pooledFetch };
    const login = [server, `${name}-${index}`, password];
    // On a busy machine, a node may be without its lease for a moment.
    await until(async () => {
      try {
        server.token = await signUp(...login).catch(() => logIn(...login));
        await request(server, "PUT", ["rooms", name]);
        return true;
      } catch {
        return false;
      }
    });
    members.push(server.token);
  }
  const chats = members.map((token) => connect(urls[0], token, { route }));
  for (const chat of chats) chat.on("status", (status) => (connections += status === "online"));
  return { name, chats, acknowledged: Array.from({ length: speakersInRoom }, () => []) };
}

/** Each message is sent once the last is acknowledged, so their order is known. */
async function speak({ name, chats }, acknowledged, speaker) {
  while (isTalking) {
    const text = `${speaker} ${acknowledged.length}`;
    await anyOf(chats).send(name, text);
    acknowledged.push(text);
    await pause((Math.random() * size) / 5);
  }
}

async function check({ name, chats, acknowledged }) {
  const stored = (await wholeHistory(chats[0], name, 200)).map(({ text }) => text);
  equal(stored.length, acknowledged.flat().length);
  acknowledged.forEach((texts, speaker) => {
    deepEqual(stored.filter((text) => text.startsWith(`${speaker} `)), texts);
  });
  await until(() => chats.every((chat) => chat.heard.message.length >= stored.length), seconds);
  for (const chat of chats) deepEqual([chat.texts(), chat.heard.gap], [stored, []]);
  await until(() => chats.every((chat) => chat.rooms.get(name).online.size === roomSize), seconds);
}

const rooms = await Promise.all(Array.from({ length: size / roomSize }, (_, n) => fill(`r${n}`)));
const chats = rooms.flatMap((room) => room.chats);
const said = () => rooms.flatMap((room) => room.acknowledged).map((texts) => texts.length);
const speaking = rooms.flatMap((room) => room.acknowledged.map((...each) => speak(room, ...each)));

for (let round = 0; round <= rounds; ++round) {
  await until(() => faults >= round, seconds);
  for (const chat of chats) if (Math.random() < 0.1) chat.socket?.terminate();
  const before = said();
  await until(() => said().every((count, index) => count > before[index] + 1), seconds);
  await until(() => chats.every((chat) => chat.isOnline), seconds);
  console.log(`round ${round}`);
}
isTalking = false;
await Promise.all(speaking);
await Promise.all(rooms.map(check));
const total = said().reduce((sum, count) => sum + count);
console.log(`${size} clients, ${connections} connections, ${total} messages`);
process.exit(0);
