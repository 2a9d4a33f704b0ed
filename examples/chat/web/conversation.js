// Shows one room: its messages, who has read them, who is typing and who is there.

import { numberOf } from "./chat.js";
import { attempt, byId, make, onSubmit } from "./elements.js";

/** @import { Chat, Message, Room } from "./chat.js" */

const pageSize = 50;
const typingPeriod = 2000;

/** @type {(name: string, me: string) => string} */
export const titleOf = (name, me) =>
  name.includes(":") ? `@${name.split(":").find((user) => user !== me) ?? me}` : `#${name}`;

export class Conversation {
  #chat;
  /** @type {Map<number, Message>} By number, since history and live messages may overlap. */
  #messages = new Map();
  /** @type {Map<string, number>} When each was last heard of. */
  #typists = new Map();
  #typedAt = 0;
  #isMarking = false;

  /**
   * @param {Chat} chat
   * @param {string} name
   */
  constructor(chat, name) {
    this.#chat = chat;
    this.name = name;
    for (const id of ["messages", "pending"]) byId(id).replaceChildren();
    byId("title").textContent = titleOf(name, chat.user);
    byId("older").onclick = () => attempt(() => this.#loadOlder());
    byId("leave").onclick = () => attempt(() => chat.remove(name, chat.user));
    byId("compose").oninput = () => this.#noteOwnTyping();
    onSubmit("compose", ({ text }, form) => {
      form.reset();
      return this.#send(text);
    });
    onSubmit("invite", ({ user }, form) => chat.invite(name, user).then(() => form.reset()));
    /** Set once another has the page, which an answer that comes late must leave alone. */
    this.isClosed = false;
    attempt(() => this.#loadOlder());
  }

  /** @param {Message} message */
  take(message) {
    const { scrollHeight, scrollTop, clientHeight } = byId("scroll");
    this.#typists.delete(message.from);
    this.#insert(message);
    if (scrollHeight - scrollTop - clientHeight < 80) this.#scrollToEnd();
  }

  /** @param {string} user */
  noteTyping(user) {
    this.#typists.set(user, Date.now());
    this.draw();
    setTimeout(() => this.draw(), 2 * typingPeriod + 100);
  }

  draw() {
    const room = this.#chat.rooms.get(this.name);
    if (!room || this.isClosed) return;
    const others = [...room.members].filter(([user]) => user !== this.#chat.user);
    const latest = numberOf(room.latest);
    const readers = others.filter(([, read]) => latest > 0 && numberOf(read) >= latest);
    const typists = [...this.#typists].filter(([, time]) => Date.now() - time < 2 * typingPeriod);
    /** @type {(label: string, pairs: [string, unknown][]) => string} */
    const list = (label, pairs) => (pairs.length ? label + pairs.map(([u]) => u).join(", ") : "");
    byId("receipts").textContent = list("Read by ", readers);
    byId("typing").textContent = list("Typing: ", typists);
    byId("invite").hidden = room.access === "direct";
    byId("members").replaceChildren(...[...room.members.keys()].map((u) => this.#member(room, u)));
    this.#markRead(room);
  }

  /**
   * @param {Room} room
   * @param {string} user
   */
  #member(room, user) {
    const item = make("li", user);
    item.classList.toggle("online", room.online.has(user));
    if (room.owner === this.#chat.user && user !== room.owner) {
      const button = item.appendChild(make("button", "×"));
      Object.assign(button, { className: "quiet", ariaLabel: `Remove ${user}` });
      button.onclick = () => attempt(() => this.#chat.remove(room.name, user));
    }
    return item;
  }

  /**
   * One mark is under way at a time, so that a burst of messages costs two.
   * @param {Room} room
   */
  async #markRead(room) {
    if (this.#isMarking || document.hidden || numberOf(room.read) >= numberOf(room.latest)) return;
    this.#isMarking = true;
    await attempt(async () => {
      await this.#chat.markRead(room.name, room.latest);
      this.#isMarking = false;
      this.draw();
    });
  }

  #noteOwnTyping() {
    if (Date.now() - this.#typedAt < typingPeriod) return;
    this.#typedAt = Date.now();
    this.#chat.typing(this.name);
  }

  /** @param {string} text */
  async #send(text) {
    const item = byId("pending").appendChild(make("li", make("p", text)));
    this.#typedAt = 0;
    this.#scrollToEnd();
    await this.#chat.send(this.name, text).finally(() => item.remove());
  }

  async #loadOlder() {
    const before = this.#messages.get(Math.min(...this.#messages.keys()))?.cursor;
    const page = await this.#chat.history(this.name, { before, limit: pageSize });
    if (this.isClosed) return;
    page.forEach((message) => this.#insert(message));
    byId("older").hidden = page.length < pageSize;
    if (!before) this.#scrollToEnd();
  }

  /** @param {Message} message */
  #insert(message) {
    const number = numberOf(message.cursor);
    if (this.#messages.has(number)) return;
    const place = [...this.#messages.keys()].filter((other) => other < number).length;
    this.#messages.set(number, message);
    const time = new Date(message.time).toLocaleTimeString([], { timeStyle: "short" });
    const item = make("li", make("small", `${message.from} · ${time}`), make("p", message.text));
    item.title = new Date(message.time).toLocaleString();
    item.classList.toggle("own", message.from === this.#chat.user);
    byId("messages").insertBefore(item, byId("messages").children[place] ?? null);
  }

  #scrollToEnd() {
    byId("scroll").scrollTop = byId("scroll").scrollHeight;
  }
}
