// The page: logging in, the list of rooms, and notices.

import { Chat, logIn, signUp, unreadIn } from "./chat.js";
import { Conversation, titleOf } from "./conversation.js";
import { attempt, byId, make, onSubmit } from "./elements.js";

const server = { url: location.origin };
const mostNotices = 5;

/** @type {Conversation | undefined} */
let shown;

/** @param {Chat} chat */
function draw(chat) {
  const wanted = location.hash.slice(1);
  const name = chat.rooms.has(wanted) ? wanted : undefined;
  if (shown?.name !== name) {
    if (shown) shown.isClosed = true;
    shown = name ? new Conversation(chat, name) : undefined;
  }
  byId("me").textContent = chat.user;
  byId("conversation").hidden = byId("people").hidden = !shown;
  shown?.draw();
  const buttons = [...chat.rooms.values()].map((room) => {
    const button = make("button", titleOf(room.name, chat.user));
    if (unreadIn(room) > 0) button.append(make("b", String(unreadIn(room))));
    button.ariaCurrent = String(room.name === name);
    button.onclick = () => (location.hash = room.name);
    return button;
  });
  // Replacing a button between its press and its release would lose the click.
  const present = byId("rooms").children;
  if (present.length !== buttons.length || buttons.some((b, at) => !b.isEqualNode(present[at]))) {
    byId("rooms").replaceChildren(...buttons);
  }
}

/** @param {string} token */
function enter(token) {
  // A room's earlier messages are paged in when it is shown, so only notices need a saved cursor.
  const cursors = JSON.parse(sessionStorage.getItem("cursors") ?? "{}");
  const chat = new Chat({ ...server, token, cursors, start: "latest" });
  byId("login").hidden = true;
  byId("app").hidden = false;
  window.onhashchange = document.onvisibilitychange = () => draw(chat);
  chat.on("change", () => draw(chat));
  chat.on("status", (status) => (byId("status").textContent = status));
  chat.on("message", (message) => message.room === shown?.name && shown.take(message));
  chat.on("typing", ({ room, user }) => room === shown?.name && shown.noteTyping(user));
  chat.on("notice", ({ room, text }) => {
    byId("notices").prepend(make("li", room ? `${titleOf(room, chat.user)}: ${text}` : text));
    byId("notices").children[mostNotices]?.remove();
    const ofNotices = Object.entries(chat.cursors).filter(([key]) => /^[@*]/.test(key));
    sessionStorage.setItem("cursors", JSON.stringify(Object.fromEntries(ofNotices)));
  });
  chat.on("end", () => {
    sessionStorage.clear();
    location.replace("/");
  });
  byId("log-out").onclick = () => chat.logOut().catch(() => chat.close());
  const done = (/** @type {string} */ text) => (byId("done").textContent = text);
  byId("log-out-others").onclick = () =>
    attempt(() => chat.logOutOthers().then(() => done("Your other devices are logged out.")));
  onSubmit("password", async ({ present, chosen }, form) => {
    await chat.changePassword(present, chosen);
    form.reset();
    done("The password is changed, and your other devices are logged out.");
  });
  onSubmit("join", async (fields, form) => {
    let name = fields.target.trim().replace(/^#/, "");
    if (name.startsWith("@")) name = await chat.direct(name.slice(1));
    else await chat.join(name, { private: "private" in fields });
    location.hash = name;
    form.reset();
  });
}

onSubmit("login", async ({ user, password, invitation }, form, button) => {
  const ask = button === "sign-up" ? signUp : logIn;
  const token = await ask(server, user, password, invitation).catch((error) => {
    if (error.code === "permission_denied") byId("invitation").hidden = false;
    throw error;
  });
  // Each tab has its own, so two tabs can be two users.
  sessionStorage.setItem("token", token);
  form.reset();
  enter(token);
});

const saved = sessionStorage.getItem("token");
if (saved) enter(saved);
else byId("login").hidden = false;
