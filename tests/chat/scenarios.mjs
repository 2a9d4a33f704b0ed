// node scenarios.mjs NAME URL PUSH_KEY runs one scenario against a fresh service.

import { deepEqual, equal, ok, rejects } from "node:assert/strict";
import { fileURLToPath } from "node:url";

import { request } from "../../examples/chat/web/api.js";
import { logIn, signUp, unreadIn } from "../../examples/chat/web/chat.js";
import {
  bareSocket, connect, newUser, password, pooledFetch, require, until, wholeHistory,
} from "./clients.mjs";

const [name, url, pushKey] = process.argv.slice(2);

const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const users = (...names) => Promise.all(names.map((user) => newUser(url, user)));
const refused = (promise, code) => rejects(promise, { code });
const ticketOf = async ({ token }) => (await request({ url, token }, "POST", ["tickets"])).ticket;

async function statusOf(method, path, token, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  return (await fetch(url + path, { method, headers, body: JSON.stringify(body) })).status;
}

async function gather(room, ...chats) {
  for (const chat of chats) await chat.join(room);
  await until(() => chats.every((chat) => chat.rooms.get(room)?.members.size === chats.length));
}

async function logins() {
  const [ann] = await users("ann");
  await refused(signUp({ url }, "ann", "another password"), "conflict");
  await refused(logIn({ url }, "ann", "another password"), "unauthenticated");
  await refused(logIn({ url }, "nobody", password), "unauthenticated");
  for (const odd of ["Ann", "аnn", "ann:bob", "@ann", "*", ""]) {
    await refused(signUp({ url }, odd, password), "unprocessable");
  }
  equal(await statusOf("GET", "/api/rooms", await logIn({ url }, "ann", password)), 200);

  const [head, claims, signature] = ann.token.split(".");
  const changed = Buffer.from(claims, "base64url").toString().replace('"ann"', '"bob"');
  const altered = [head, Buffer.from(changed).toString("base64url"), signature].join(".");
  const ticket = await ticketOf(ann);
  for (const wrong of ["", altered, ticket, pushKey]) {
    equal(await statusOf("GET", "/api/rooms", wrong), 401);
  }
  for (const wrong of ["", ann.token]) await rejects(bareSocket(url, wrong), /401/);
  const stranger = connect(url, altered);
  await refused(stranger.send("lobby", "hello"), "unauthenticated");

  await gather("lobby", ann);
  const socket = await bareSocket(url, ticket);
  equal(await socket.call("send", { room: "lobby", id: "1", text: "hi", from: "bob" }), "ok");
  equal((await ann.history("lobby"))[0].from, "ann");
}

async function logouts() {
  const [ann] = await users("ann");
  const device = async (secret = password) => {
    const chat = connect(url, await logIn({ url }, "ann", secret));
    await until(() => chat.isOnline);
    return chat;
  };
  const expectEndedBy = async (chat, action) => {
    const ticket = await ticketOf(chat);
    const socket = await bareSocket(url, ticket);
    const stream = await follow(`/events?ticket=${ticket}`);
    await action();
    await statusOf("POST", "/push/users/ann", pushKey, { id: ticket.slice(-40), text: "secret" });
    await stream.ended;
    deepEqual(stream.texts(), []);
    equal(await statusOf("GET", "/api/rooms", chat.token), 401);
    equal(await statusOf("GET", `/events?ticket=${ticket}`), 401);
    const late = await bareSocket(url, ticket);
    await until(() => [socket, late].every((each) => each.readyState === each.CLOSED));
    await until(() => chat.heard.end.length > 0);
  };
  const [phone, tablet] = [await device(), await device()];
  await expectEndedBy(phone, () => phone.logOut());
  await expectEndedBy(tablet, () => ann.logOutOthers());

  await refused(ann.changePassword("not the password", "battery staple"), "permission_denied");
  await refused(ann.changePassword(password, "short"), "unprocessable");
  await expectEndedBy(await device(), () => ann.changePassword(password, "battery staple"));
  await refused(device(), "unauthenticated");
  await device("battery staple");
  await ann.join("lobby");
  await ann.send("lobby", "still here");
}

async function invitations() {
  for (const wrong of [undefined, "", "open barley"]) {
    await refused(signUp({ url }, "ann", password, wrong), "permission_denied");
  }
  await signUp({ url }, "ann", password, "open sesame");
  await logIn({ url }, "ann", password);
}

async function membership() {
  const [ann, bob, cat] = await users("ann", "bob", "cat");
  await ann.join("plans", { private: true });
  await ann.send("plans", "before");
  const socket = await bareSocket(url, await ticketOf(bob));
  for (const room of ["plans", "nowhere", "ann:cat"]) {
    for (const event of ["open", "send", "typing", "read"]) {
      const data = { room, id: "1", text: "hi", cursor: "0" };
      equal(await socket.call(event, data), "permission_denied");
    }
    await refused(bob.history(room), "permission_denied");
    await refused(bob.invite(room, "bob"), "permission_denied");
    equal(await statusOf("GET", `/api/rooms/${room}`, bob.token), 403);
    const draft = { id: "1", text: "hi" };
    equal(await statusOf("POST", `/api/rooms/${room}/messages`, bob.token, draft), 403);
  }
  equal(await socket.call("open", { room: "@ann" }), "unprocessable");
  await refused(bob.join("plans"), "permission_denied");
  await refused(ann.invite("plans", "nobody"), "not_found");

  await ann.invite("plans", "bob");
  await ann.send("plans", "welcome");
  await until(() => bob.texts().length > 0);
  equal(await socket.call("open", { room: "plans" }), "ok");
  await refused(bob.remove("plans", "ann"), "permission_denied");
  await ann.remove("plans", "bob");
  await ann.send("plans", "after");
  await until(() => socket.readyState === socket.CLOSED && bob.isOnline && bob.rooms.size === 0);
  ok(!JSON.stringify(socket.heard).includes("after"));
  deepEqual(bob.texts(), ["welcome"]);
  await refused(bob.send("plans", "still here?"), "permission_denied");

  const room = await ann.direct("cat");
  equal(await cat.direct("ann"), room);
  await ann.send(room, "just us");
  await until(() => cat.texts().includes("just us"));
  await refused(bob.join(room), "unprocessable");
  await refused(ann.invite(room, "bob"), "permission_denied");
  await refused(ann.remove(room, "cat"), "permission_denied");
  await gather("lobby", ann);
  await refused(bob.join("lobby", { private: true }), "conflict");
}

async function leaving() {
  const [ann, bob, cat] = await users("ann", "bob", "cat");
  await ann.join("plans", { private: true });
  await ann.invite("plans", "bob");
  await ann.remove("plans", "ann");
  await refused(ann.join("plans"), "permission_denied");
  await refused(ann.remove("plans", "bob"), "permission_denied");
  await until(() => bob.rooms.get("plans")?.owner === "bob");
  await bob.remove("plans", "bob");
  await refused(ann.join("plans"), "permission_denied");
  await bob.join("plans");

  await ann.direct("bob");
  for (const user of ["ann", "cat"]) {
    const answer = (room) => cat.remove(room, user).catch(({ message }) => message);
    equal(await answer("ann:bob"), await answer("ann:dan"));
  }
}

async function manyRooms() {
  const server = { url, token: await signUp({ url }, "ann", password), fetch: pooledFetch };
  const joining = Array.from({ length: 440 }, (_, n) => request(server, "PUT", ["rooms", `r${n}`]));
  const answers = await Promise.all(joining.map((each) => each.catch(({ code }) => code)));
  deepEqual(answers.filter(Boolean), Array(40).fill("conflict"));
  equal((await request(server, "GET", ["rooms"])).length, 400);
}

async function devices() {
  const [ann, bob] = await users("ann", "bob");
  let phone = connect(url, bob.token);
  await gather("lobby", ann, bob);
  const [atAnn, atBob] = [ann, bob].map((chat) => chat.rooms.get("lobby"));
  await until(() => atAnn.online.has("bob") && phone.rooms.get("lobby")?.members.size === 2);
  ann.typing("lobby");
  await until(() => bob.heard.typing[0]?.user === "ann" && phone.heard.typing.length > 0);

  await Promise.all(["1", "2", "3"].map((text) => ann.send("lobby", text)));
  await until(() => unreadIn(atBob) === 3 && phone.texts().length === 3);
  await until(() => ann.texts().length === 3);
  equal(unreadIn(atAnn), 0);
  equal((await request({ url, token: ann.token }, "GET", ["rooms"]))[0].unread, 0);
  const cursors = phone.heard.message.map(({ cursor }) => cursor);
  await phone.markRead("lobby", cursors[1]);
  await until(() => unreadIn(atBob) === 1 && atAnn.members.get("bob") === cursors[1]);
  await bob.markRead("lobby", cursors[0]);
  equal((await request({ url, token: bob.token }, "GET", ["rooms"]))[0].unread, 1);
  await refused(bob.markRead("lobby", "0-99"), "invalid_argument");
  await refused(bob.markRead("lobby", "soon"), "invalid_argument");
  equal(unreadIn(atBob), 1);

  phone.close();
  await ann.send("lobby", "4");
  ok(atAnn.online.has("bob"));
  bob.close();
  await until(() => !atAnn.online.has("bob"));
  await ann.send("lobby", "5");
  await ann.send(await ann.direct("bob"), "direct");
  phone = connect(url, bob.token, { cursors: phone.cursors });
  const tablet = connect(url, bob.token);
  await until(() => phone.texts().length === 3 && tablet.texts().length === 4);
  deepEqual(phone.texts().sort(), ["4", "5", "direct"]);
  deepEqual(tablet.texts().sort(), ["3", "4", "5", "direct"]);
  deepEqual((await wholeHistory(tablet, "lobby", 2)).map(({ text }) => text), [..."12345"]);
}

async function retries() {
  const [ann, bob] = await users("ann", "bob");
  await gather("lobby", ann, bob);
  await ann.send("lobby", "once", "a");
  await ann.send("lobby", "once", "a");
  const repeat = { id: "a", text: "once" };
  equal(await statusOf("POST", "/api/rooms/lobby/messages", ann.token, repeat), 204);
  await bob.send("lobby", "once", "a");
  await ann.send("lobby", "the same id with another text", "a");

  // The message is stored, and its acknowledgement is lost.
  ann.socket.onmessage = () => {};
  const sending = ann.send("lobby", "unanswered");
  await until(() => bob.texts().includes("unanswered"));
  ann.socket.terminate();
  await sending;

  await refused(ann.send("lobby", ""), "unprocessable");
  await refused(ann.send("lobby", "x".repeat(4001)), "unprocessable");
  // The service could not tell which call these two are, so they would be retried for ever.
  await refused(ann.send("lobby", "x".repeat(70_000)), "too_large");
  await refused(ann.send("lobby", "🙂".slice(0, 1)), "invalid_argument");
  const longest = "🙂".repeat(4000);
  await ann.send("lobby", longest);
  const expected = ["once", "once", "the same id with another text", "unanswered", longest];
  await until(() => ann.texts().length >= 5 && bob.texts().length >= 5);
  deepEqual([ann.texts(), bob.texts()], [expected, expected]);
}

async function heartbeat() {
  let beat;
  const { setInterval } = globalThis;
  globalThis.setInterval = (callback) => void (beat = callback);
  const [ann] = await users("ann");
  globalThis.setInterval = setInterval;
  const { socket } = ann;
  let answers = 0;
  socket.on("message", () => ++answers);
  for (let count = 1; count <= 3; ++count) {
    beat();
    await until(() => answers >= count);
  }
  ok(ann.isOnline && ann.socket === socket);

  // As when the network has gone.
  socket.onmessage = () => {};
  beat();
  ok(ann.isOnline);
  beat();
  ok(!ann.isOnline);
  await until(() => ann.isOnline);
}

async function limits() {
  const [ann] = await users("ann");
  await gather("lobby", ann);
  const socket = await bareSocket(url, await ticketOf(ann));
  await until(async () => (await socket.call("typing", { room: "lobby" })) === "rate_limited");
  await Promise.all([..."123"].map((text) => ann.send("lobby", text)));
  deepEqual((await ann.history("lobby")).map(({ text }) => text), [..."123"]);
  await until(async () => (await statusOf("POST", "/api/login", "", {})) === 429);
}

async function follow(path, headers) {
  const reply = await fetch(url + path, { headers });
  equal(reply.status, 200);
  let text = "";
  const append = new WritableStream({ write: (part) => void (text += part) });
  const ended = reply.body.pipeThrough(new TextDecoderStream()).pipeTo(append).catch(() => {});
  const fields = (field) => [...text.matchAll(RegExp(`^${field}: (.*)\n`, "gm"))].map((m) => m[1]);
  await until(() => fields("id").length > 0);
  const texts = () => fields("data").flatMap((data) => JSON.parse(data).text ?? []);
  return { texts, fields, ended };
}

function grpcPusher() {
  const modules = inProject("build/peers/grpc-js/node_modules/@grpc");
  const grpc = require(`${modules}/grpc-js`);
  const proto = require(`${modules}/proto-loader`).loadSync(inProject("examples/chat/push.proto"));
  const { Push } = grpc.loadPackageDefinition(proto).chat.v1;
  const options = { "grpc.enable_http_proxy": 0 };
  const client = new Push(new URL(url).host, grpc.credentials.createInsecure(), options);
  return (method, notice, key = pushKey) => {
    const metadata = new grpc.Metadata();
    metadata.set("authorization", `Bearer ${key}`);
    return new Promise((resolve) =>
      client[method](notice, metadata, (error) => resolve(grpc.status[error?.code ?? 0])));
  };
}

async function pushes() {
  const [ann, bob, cat] = await users("ann", "bob", "cat");
  await gather("lobby", ann, bob);
  const stream = await follow(`/events?ticket=${await ticketOf(bob)}`);
  const push = (to, text, key = pushKey) => statusOf("POST", `/push/${to}`, key, { id: "1", text });
  const call = grpcPusher();
  for (const wrong of ["none", ann.token, pushKey.slice(1)]) {
    equal(await push("everyone", "refused", wrong), 401);
    equal(await call("ToEveryone", { id: "1", text: "refused" }, wrong), "UNAUTHENTICATED");
  }
  equal(await push("users/nobody", "lost"), 404);
  equal(await call("ToRoom", { to: "nowhere", id: "1", text: "lost" }), "NOT_FOUND");
  equal(await call("ToUser", { to: "ann", text: "no id" }), "INVALID_ARGUMENT");
  equal(await call("ToEveryone", { to: "ann", id: "1", text: "misdirected" }), "INVALID_ARGUMENT");

  for (let times = 0; times < 2; ++times) {
    for (const to of ["users/bob", "rooms/lobby", "everyone"]) equal(await push(to, to), 204);
  }
  equal(await push("everyone", "another text"), 409);
  const first = ["everyone", "rooms/lobby", "users/bob"];
  await until(() => stream.texts().length >= 3 && bob.texts("notice").length >= 3);
  deepEqual([stream.texts().sort(), bob.texts("notice").sort()], [first, first]);

  const lastId = stream.fields("id").at(-1);
  bob.close();
  for (const [method, to] of [["ToUser", "bob"], ["ToRoom", "lobby"], ["ToEveryone", ""]]) {
    equal(await call(method, { to, id: "2", text: method }), "OK");
  }
  const headers = { Authorization: `Bearer ${bob.token}`, "Last-Event-ID": lastId };
  const resumed = await follow("/api/events", headers);
  const back = connect(url, bob.token, { cursors: bob.cursors });
  const missed = ["ToEveryone", "ToRoom", "ToUser"];
  await until(() => resumed.texts().length >= 3 && back.texts("notice").length >= 3);
  deepEqual([resumed.texts().sort(), back.texts("notice").sort()], [missed, missed]);
  await until(() => ann.texts("notice").length >= 4 && cat.texts("notice").length >= 2);
  deepEqual(ann.texts("notice").sort(), ["ToEveryone", "ToRoom", "everyone", "rooms/lobby"]);
  deepEqual(cat.texts("notice"), ["everyone", "ToEveryone"]);
}

async function gaps() {
  const [ann, bob] = await users("ann", "bob");
  await gather("lobby", ann, bob);
  bob.close();
  for (const text of "123") await ann.send("lobby", text);
  const back = connect(url, bob.token, { cursors: bob.cursors });
  await until(() => back.texts().length > 0);
  await ann.send("lobby", "4");
  await until(() => back.texts().length > 1);
  deepEqual([back.heard.gap, back.texts()], [["lobby"], ["3", "4"]]);

  back.close();
  for (const id of "123") await statusOf("POST", "/push/users/bob", pushKey, { id, text: id });
  const again = connect(url, bob.token, { cursors: { "@bob": "0-1" } });
  await until(() => again.texts("notice").length > 0);
  deepEqual([again.heard.gap.includes("@bob"), again.texts("notice")], [true, ["3"]]);
  const stream = await follow(`/events?ticket=${await ticketOf(bob)}&since=0-1,0`);
  await until(() => stream.texts().length > 0);
  deepEqual([stream.fields("event").includes("gap"), stream.texts()], [true, ["3"]]);
}

await {
  logins, logouts, invitations, membership, leaving, manyRooms, devices, retries, heartbeat,
  limits, pushes, gaps,
}[name]();
process.exit(0);
