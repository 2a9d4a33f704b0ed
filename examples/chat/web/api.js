// Requests to the chat service over HTTP.

/**
 * @typedef {object} Server
 * @property {string} url Such as "https://chat.example".
 * @property {string} [token] From `signUp` or `logIn`.
 * @property {typeof fetch} [fetch] In place of the global one.
 */

const passing = new Set([
  "disconnected", "unavailable", "outcome_unknown", "overloaded", "cancelled", "deadline_exceeded",
  "rate_limited",
]);

export class ChatError extends Error {
  /**
   * @param {string} code One of Gyre's, or "disconnected" or "closed".
   * @param {string} [message]
   */
  constructor(code, message = code) {
    super(message);
    this.code = code;
    /** Whether the same request may succeed later. */
    this.isPassing = passing.has(code);
  }
}

/**
 * @param {Server} server
 * @param {string} method
 * @param {string[]} path The segments under /api, which need no escaping.
 * @param {{body?: object, query?: Record<string, string>}} [input]
 * @returns {Promise<any>}
 */
export async function request(server, method, path, { body, query } = {}) {
  const url = new URL(`/api/${path.map(encodeURIComponent).join("/")}`, server.url);
  url.search = new URLSearchParams(query).toString();
  /** @type {Record<string, string>} */
  const headers = { "Content-Type": "application/json" };
  if (server.token) headers.Authorization = `Bearer ${server.token}`;
  let reply, answer;
  try {
    reply = await (server.fetch ?? fetch)(url, {
      method, headers, body: body && JSON.stringify(body), signal: AbortSignal.timeout(40_000),
    });
    answer = JSON.parse((await reply.text()) || "null");
  } catch {
    // What is not JSON comes from a proxy, in place of a service that it cannot reach.
    throw new ChatError("disconnected", "the service cannot be reached");
  }
  if (reply.ok) return answer;
  throw new ChatError(answer?.code ?? "unavailable", answer?.detail ?? answer?.title);
}

/**
 * @type {(server: Server, name: string, password: string, invitation?: string) => Promise<string>}
 */
export const signUp = async (server, name, password, invitation) =>
  (await request(server, "POST", ["users"], { body: { name, password, invitation } })).token;

/** @type {(server: Server, name: string, password: string) => Promise<string>} */
export const logIn = async (server, name, password) =>
  (await request(server, "POST", ["login"], { body: { name, password } })).token;

/**
 * Waits longer after each failure, by a random amount, so that clients do not return all at once.
 * @param {number} failures
 */
export function backOff(failures) {
  const longest = Math.min(10_000, 200 * 2 ** failures);
  return new Promise((resolve) => setTimeout(resolve, longest * (0.5 + Math.random() / 2)));
}
