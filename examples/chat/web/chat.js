// The client library, for browsers and Node.js. It reconnects by itself and resumes from its
// cursors, so each message and notice is given once, and in order.

import { backOff, ChatError, request } from "./api.js";
import { Connection } from "./connection.js";

export { ChatError, logIn, signUp } from "./api.js";

/**
 * @typedef {object} Message
 * @property {string} room
 * @property {string} cursor
 * @property {string} id
 * @property {string} from
 * @property {string} text
 * @property {string} time By the service's clock, as in RFC 3339.
 */

/** @typedef {{id: string, text: string, kind: string?, room: string?}} Notice */

/**
 * @typedef {object} Room
 * @property {string} name A direct conversation's is its users', as in "ann:bob".
 * @property {string} read The cursor that this user has read up to.
 * @property {string} latest
 * @property {number[]} own The numbers of this user's latest messages, which are never unread.
 * @property {Map<string, string>} members With the cursor that each has read up to.
 * @property {Set<string>} online
 * @property {"public" | "private" | "direct"} [access]
 * @property {string} [owner]
 */

/**
 * @typedef {object} Events
 * @property {Message} message
 * @property {Notice} notice
 * @property {{room: string, user: string}} typing
 * @property {undefined} change Something in `rooms` has changed.
 * @property {"online" | "offline"} status
 * @property {string} gap Some of what this key of `cursors` has missed is no longer kept.
 * @property {ChatError} end It has stopped for good, as when its login ends.
 */

/**
 * @typedef {object} Choices
 * @property {Record<string, string>} [cursors] Those of an earlier Chat, to go on from.
 * @property {"read" | "latest"} [start] Where a room with no cursor starts; "read" by default.
 * @property {typeof WebSocket} [WebSocket] In place of the global one.
 */

/** @param {string} cursor */
export const numberOf = (cursor) => Number(cursor.slice(cursor.indexOf("-") + 1));

/** @param {Room} room */
export function unreadIn(room) {
  const read = numberOf(room.read);
  const own = room.own.filter((number) => number > read);
  return Math.max(0, numberOf(room.latest) - read - own.length);
}

/** @type {(one: number[], other: number[]) => number[]} The highest 1,000 that are in either. */
const merged = (one, other) => [...new Set([...one, ...other])].sort((a, b) => a - b).slice(-1000);

/** @type {(one: string, other?: string) => string} */
const later = (one, other = one) => (numberOf(other) > numberOf(one) ? other : one);

// Unlike randomUUID, this works on a page that is served without TLS.
const randomId = () =>
  [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("-");

/** In the set of what is stale, the list of rooms. */
const theList = "";

export class Chat {
  /** Known once it has been online. */
  user = "";
  /** @type {Map<string, Room>} */
  rooms = new Map();
  /** @type {Record<string, string>} Where this device stands. Save it to resume after a restart. */
  cursors;

  #options;
  /** @type {Map<string, Set<(value: any) => void>>} */
  #listeners = new Map();
  /** @type {Connection | undefined} */
  #connection;
  #isOnline = false;
  /** @type {ChatError | undefined} */
  #ending;
  /** @type {Set<string>} */
  #stale = new Set();
  #wake = () => {};
  /** @type {(value?: unknown) => void} */
  #releaseOutbox = () => {};
  /** @type {Promise<unknown>} */
  #outbox = Promise.resolve();

  /** @param {import("./api.js").Server & Choices} options */
  constructor(options) {
    this.#options = options;
    // With no prototype, since a room may be called "constructor".
    this.cursors = Object.assign(Object.create(null), options.cursors);
    this.#stayConnected();
  }

  get isOnline() {
    return this.#isOnline;
  }

  /**
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {(value: Events[Name]) => void} listener
   * @returns {() => void} Removes the listener.
   */
  on(name, listener) {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => listeners.delete(listener);
  }

  /**
   * Resolves once the message is stored, however many tries that takes. Messages are stored in the
   * order of the calls. To send one again after a restart, give the same id.
   * @param {string} room
   * @param {string} text
   */
  send(room, text, id = randomId()) {
    return this.#inTurn("send", { room, id, text });
  }

  /**
   * @param {string} room
   * @param {string} cursor
   */
  async markRead(room, cursor) {
    await this.#inTurn("read", { room, cursor });
    this.#noteRead(room, this.user, cursor);
  }

  /** @param {string} room */
  typing(room) {
    if (this.#isOnline) this.#connection?.call("typing", { room }).catch(() => {});
  }

  /**
   * The latest messages, or those before a cursor, oldest first.
   * @param {string} room
   * @param {{before?: string, limit?: number}} [page]
   * @returns {Promise<Message[]>}
   */
  async history(room, { before, limit = 50 } = {}) {
    const query = { limit: String(limit), ...(before && { before }) };
    /** @type {{cursor: string, message: Message}[]} */
    const page = await request(this.#options, "GET", ["rooms", room, "messages"], { query });
    return page.map(({ cursor, message }) => ({ ...message, room, cursor }));
  }

  /** @type {(room: string, options?: {private?: boolean}) => Promise<void>} Makes it if need be. */
  join = (room, options = {}) => request(this.#options, "PUT", ["rooms", room], { body: options });

  /** @type {(room: string, user: string) => Promise<void>} */
  invite = (room, user) => request(this.#options, "PUT", ["rooms", room, "members", user]);

  /** @type {(room: string, user: string) => Promise<void>} With one's own name, to leave. */
  remove = (room, user) => request(this.#options, "DELETE", ["rooms", room, "members", user]);

  /** @type {(user: string) => Promise<string>} Gives the room for direct messages with them. */
  direct = async (user) => (await request(this.#options, "PUT", ["direct", user])).room;

  /** @type {(password: string, chosen: string) => Promise<void>} Logs the other devices out. */
  changePassword = (password, chosen) =>
    request(this.#options, "PUT", ["password"], { body: { password, new_password: chosen } });

  /** @type {() => Promise<void>} */
  logOutOthers = () => request(this.#options, "POST", ["logout", "others"]);

  /** Ends its token, and closes. */
  async logOut() {
    await request(this.#options, "POST", ["logout"]);
    this.close();
  }

  /** What has not been acknowledged fails, and may have been stored. */
  close(reason = new ChatError("closed")) {
    if (this.#ending) return;
    this.#ending = reason;
    this.#connection?.close();
    this.#releaseOutbox();
    this.#emit("end", reason);
  }

  /**
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {Events[Name]} value
   */
  #emit(name, value) {
    for (const listener of this.#listeners.get(name) ?? []) {
      try {
        listener(value);
      } catch (error) {
        // It is the application's fault, and no reason to drop the connection.
        setTimeout(() => {
          throw error;
        });
      }
    }
  }

  /**
   * @param {string} event
   * @param {object} data
   * @returns {Promise<void>}
   */
  #inTurn(event, data) {
    const done = this.#outbox.then(async () => {
      for (let failures = 0; ; await backOff(failures++)) {
        while (!this.#isOnline && !this.#ending) {
          await new Promise((resolve) => (this.#releaseOutbox = resolve));
        }
        if (this.#ending) throw this.#ending;
        try {
          return await this.#connection?.call(event, data);
        } catch (error) {
          if (!(error instanceof ChatError && error.isPassing)) throw error;
        }
      }
    });
    this.#outbox = done.catch(() => {});
    return done;
  }

  async #stayConnected() {
    for (let failures = 0; !this.#ending; ) {
      try {
        await this.#keepUp(await this.#connect(), () => (failures = 0));
      } catch (error) {
        if (!(error instanceof ChatError)) throw error;
        if (["unauthenticated", "invalid_argument"].includes(error.code)) this.close(error);
      }
      this.#connection?.close();
      if (!this.#ending) await backOff(failures++);
    }
  }

  async #connect() {
    const { ticket, user } = await request(this.#options, "POST", ["tickets"]);
    if (this.#ending) throw this.#ending;
    this.user = user;
    const url = new URL(`/socket?ticket=${ticket}`, this.#options.url.replace(/^http/, "ws"));
    const socket = new (this.#options.WebSocket ?? WebSocket)(url);
    const connection = new Connection(socket, (delivery) => this.#take(delivery));
    this.#connection = connection;
    connection.onClose = () => {
      this.#setOnline(false);
      this.#wake();
    };
    await connection.opened;
    const since = { own: this.cursors[`@${user}`] ?? "0", everyone: this.cursors["*"] ?? "0" };
    await connection.call("listen", since);
    return connection;
  }

  /**
   * Fetches whatever is stale, until the connection closes. A thing is fetched after subscribing to
   * its changes, and again if one comes meanwhile, so none is missed.
   * @param {Connection} connection
   * @param {() => void} onSettled
   */
  async #keepUp(connection, onSettled) {
    /** @type {Set<string>} */
    const opened = new Set();
    this.#stale = new Set([theList]);
    while (connection.isOpen) {
      const [next] = this.#stale;
      if (next === undefined) {
        onSettled();
        await new Promise((resolve) => {
          this.#wake = () => resolve(undefined);
          this.#setOnline(true);
        });
        continue;
      }
      this.#stale.delete(next);
      await (next === theList ? this.#fetchList(connection, opened) : this.#fetchRoom(next));
      this.#emit("change", undefined);
    }
  }

  /**
   * @param {Connection} connection
   * @param {Set<string>} opened
   */
  async #fetchList(connection, opened) {
    /** @type {{name: string, read: string, latest: string, own: number[]}[]} */
    const list = await request(this.#options, "GET", ["rooms"]);
    const names = new Set(list.map(({ name }) => name));
    for (const name of this.rooms.keys()) {
      if (names.has(name)) continue;
      this.rooms.delete(name);
      delete this.cursors[name];
      opened.delete(name);
    }
    for (const summary of list.filter(({ name }) => !opened.has(name))) {
      const { name } = summary;
      const room = this.rooms.get(name) ?? { ...summary, members: new Map(), online: new Set() };
      room.latest = summary.latest;
      room.own = merged(room.own, summary.own);
      this.rooms.set(name, room);
      const since = (this.cursors[name] ??= summary[this.#options.start ?? "read"]);
      await connection.call("open", { room: name, since }, (who) => (room.online = new Set(who)));
      opened.add(name);
      this.#stale.add(name);
    }
  }

  /** @param {string} name */
  async #fetchRoom(name) {
    const room = this.rooms.get(name);
    if (!room) return;
    const { access, owner, members } = await request(this.#options, "GET", ["rooms", name]);
    const marks = Object.entries(members).map(
      ([user, read]) => /** @type {const} */ ([user, later(read, room.members.get(user))]),
    );
    Object.assign(room, { access, owner, members: new Map(marks) });
    room.read = later(room.read, room.members.get(this.user));
  }

  /** @param {boolean} isOnline */
  #setOnline(isOnline) {
    if (this.#isOnline === isOnline) return;
    this.#isOnline = isOnline;
    this.#releaseOutbox();
    this.#emit("status", isOnline ? "online" : "offline");
  }

  /** @param {any} delivery From a Topic, in Gyre's envelope. */
  #take(delivery) {
    const { topic, key, cursor, data } = delivery;
    if (topic === "signals") return this.#takeSignal(delivery);
    if (cursor === undefined) return;
    this.cursors[key] = cursor;
    const room = this.rooms.get(key);
    if (room) room.latest = delivery.gap ? cursor : later(room.latest, cursor);
    if (room && data?.from === this.user) room.own = merged(room.own, [numberOf(cursor)]);
    if (delivery.gap) this.#emit("gap", key);
    else if (topic === "notices") this.#emit("notice", data);
    else this.#emit("message", { ...data, room: key, cursor });
    if (room) this.#emit("change", undefined);
  }

  /** @param {any} delivery */
  #takeSignal({ key, data, joined, left }) {
    if (joined || left) {
      this.rooms.get(key)?.online[joined ? "add" : "delete"](joined ?? left);
      this.#emit("change", undefined);
    } else if (data?.kind === "typing") {
      if (data.user !== this.user) this.#emit("typing", { room: key, user: data.user });
    } else if (data?.kind === "read") {
      this.#noteRead(key, data.user, data.cursor);
    } else {
      // The members or the rooms have changed, or a gap may hide that they have.
      this.#stale.add(key.startsWith("@") ? theList : key);
      this.#wake();
    }
  }

  /**
   * @param {string} name
   * @param {string} user
   * @param {string} cursor
   */
  #noteRead(name, user, cursor) {
    const room = this.rooms.get(name);
    if (!room) return;
    room.members.set(user, later(cursor, room.members.get(user)));
    if (user === this.user) room.read = later(room.read, cursor);
    this.#emit("change", undefined);
  }
}
