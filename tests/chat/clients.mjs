// The example's own library, on connections that a test can cut.

import http from "node:http";
import { createRequire } from "node:module";

import { Chat, signUp } from "../../examples/chat/web/chat.js";

export const require = createRequire(import.meta.url);
const Socket = require("/usr/share/nodejs/ws");

export const password = "correct horse";
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function until(condition, seconds = 15) {
  for (const end = Date.now() + 1000 * seconds; !(await condition()); await pause(10)) {
    if (Date.now() > end) throw new Error(`never: ${condition}`);
  }
}

// Node's own fetch opens a connection for each request under way, which a crowd has no files for.
const agent = new http.Agent({ keepAlive: true, maxSockets: 64 });

export function pooledFetch(url, { method, headers, body }) {
  return new Promise((resolve, reject) => {
    const asking = http.request(url, { method, headers, agent }, (reply) => {
      let text = "";
      reply.setEncoding("utf8").on("data", (part) => (text += part)).on("error", reject);
      reply.on("end", () => resolve({ ok: reply.statusCode < 300, text: () => text }));
    });
    asking.on("error", reject).end(body);
  });
}

/** A Chat, with all that it has heard. `route` stands in for a load balancer. */
export function connect(url, token, { route = (target) => target, ...choices } = {}) {
  const heard = { message: [], notice: [], typing: [], gap: [], end: [] };
  const chat = new Chat({
    url,
    token,
    fetch: (target, options) => pooledFetch(route(target), options),
    WebSocket: function (target) {
      return (chat.socket = new Socket(route(target), { perMessageDeflate: false }));
    },
    ...choices,
  });
  for (const [name, list] of Object.entries(heard)) chat.on(name, (value) => list.push(value));
  const texts = (name = "message") => heard[name].map(({ text }) => text);
  return Object.assign(chat, { token, heard, texts });
}

export async function newUser(url, name) {
  const chat = connect(url, await signUp({ url }, name, password));
  await until(() => chat.isOnline);
  return chat;
}

/** A WebSocket without the library. `call` gives the answer's error code, or "ok". */
export async function bareSocket(url, ticket) {
  const socket = new Socket(`${url.replace("http", "ws")}/socket?ticket=${ticket}`);
  await new Promise((resolve, reject) => socket.on("open", resolve).on("error", reject));
  const heard = [];
  socket.on("message", (text) => heard.push(JSON.parse(text)));
  let last = 0;
  const call = async (event, data) => {
    const id = ++last;
    socket.send(JSON.stringify({ event, id, data }));
    await until(() => heard.some((each) => each.id === id));
    return heard.find((each) => each.id === id).error?.code ?? "ok";
  };
  return Object.assign(socket, { call, heard });
}

export async function wholeHistory(chat, room, limit) {
  const all = [];
  for (let page; (page = await chat.history(room, { before: all[0]?.cursor, limit })).length; ) {
    all.unshift(...page);
  }
  return all;
}
