// One WebSocket, on which calls are matched with their answers. It does not reconnect.

import { ChatError } from "./api.js";

const heartbeat = 25_000;
const mostBytes = 64 * 1024;

/**
 * The service cannot answer an envelope that it cannot read, so none such is sent.
 * @param {object} envelope
 */
function encode(envelope) {
  const text = JSON.stringify(envelope, (_, value) => {
    if (typeof value !== "string" || !/\p{Surrogate}/u.test(value)) return value;
    throw new ChatError("invalid_argument", "the text has half of a surrogate pair");
  });
  if (new TextEncoder().encode(text).length > mostBytes) {
    throw new ChatError("too_large", "the text is too long");
  }
  return text;
}

export class Connection {
  #socket;
  #lastId = 0;
  #isOpen = true;
  /** @type {Map<number, {resolve: (data: any) => void, reject: (error: Error) => void}>} */
  #calls = new Map();
  #hasHeard = false;
  #timer;

  /**
   * @param {WebSocket} socket One that has just been made.
   * @param {(delivery: any) => void} onDelivery Is never called once this has closed.
   */
  constructor(socket, onDelivery) {
    this.#socket = socket;
    /** @type {Promise<unknown>} Fails if it closes first. */
    this.opened = new Promise((resolve, reject) => this.#calls.set(0, { resolve, reject }));
    socket.onopen = () => this.#hear({ id: 0 }, onDelivery);
    socket.onmessage = ({ data }) => this.#hear(JSON.parse(data), onDelivery);
    socket.onclose = socket.onerror = () => this.close();
    /** @type {() => void} */
    this.onClose = () => {};
    // A page cannot see the protocol's own pings, and a network that has gone closes nothing.
    this.#timer = setInterval(() => this.#check(), heartbeat);
  }

  get isOpen() {
    return this.#isOpen;
  }

  /**
   * @param {string} event
   * @param {object} [data]
   * @param {(answer: any) => void} [take] Runs before any later delivery, as an await may not.
   * @returns {Promise<void>}
   */
  call(event, data, take) {
    return new Promise((resolve, reject) => {
      if (!this.#isOpen) throw new ChatError("disconnected");
      this.#socket.send(encode({ event, id: ++this.#lastId, data }));
      this.#calls.set(this.#lastId, { resolve: (answer) => resolve(take?.(answer)), reject });
    });
  }

  close() {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    clearInterval(this.#timer);
    this.#socket.close();
    for (const { reject } of this.#calls.values()) reject(new ChatError("disconnected"));
    this.#calls.clear();
    this.onClose();
  }

  /**
   * @param {{id?: number, data?: any, error?: {code: string, message?: string}}} envelope
   * @param {(delivery: any) => void} onDelivery
   */
  #hear(envelope, onDelivery) {
    if (!this.#isOpen) return;
    this.#hasHeard = true;
    if (envelope.id === undefined) return onDelivery(envelope);
    const call = this.#calls.get(envelope.id);
    this.#calls.delete(envelope.id);
    if (envelope.error) call?.reject(new ChatError(envelope.error.code, envelope.error.message));
    else call?.resolve(envelope.data);
  }

  #check() {
    if (!this.#hasHeard) return this.close();
    this.#hasHeard = false;
    this.call("ping").catch(() => {});
  }
}
