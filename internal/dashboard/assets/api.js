import { SECOND } from "./format.js";

/** The server answered, and said no. Any other error means that it was not reached. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Record<string, string | number | null>} [query] a null is left out
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Route]>}
 */
export async function get(route, query = {}, signal) {
  const given = Object.entries(query).flatMap(([name, value]) => (value === null ? [] : [[name, String(value)]]));
  // The server itself gives up on the history after 30 s.
  const timeout = AbortSignal.timeout((route.startsWith("history/") ? 35 : 10) * SECOND);
  const response = await call(`${route}?${new URLSearchParams(given)}`, { signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
  return response.json();
}

/**
 * @param {"POST" | "DELETE"} method
 * @param {string} route
 * @param {Record<string, string>} [body]
 */
export async function send(method, route, body) {
  await call(route, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal: AbortSignal.timeout(35 * SECOND) });
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function call(path, options) {
  // Unlike the document's base, the location has no password in it, which fetch would refuse.
  const response = await fetch(new URL(`api/v1/${path}`, location.href), options);
  if (response.ok) return response;
  if (response.headers.get("Content-Type") !== "application/json") throw new Error(`the answer was HTTP ${response.status}`);
  throw new Refusal(response.status, (await response.json()).error ?? `the answer was HTTP ${response.status}`);
}

/**
 * Why a call failed, as a clause.
 * @param {unknown} error
 */
export function explain(error) {
  if (error instanceof DOMException && error.name === "TimeoutError") return "the server did not answer in time";
  if (error instanceof TypeError) return "the server cannot be reached";
  if (error instanceof SyntaxError) return "the answer was not Keepup's: you may need to sign in again";
  return error instanceof Error ? error.message : String(error);
}

let clockOffset = 0;

/** @param {ServerStatus} status just received */
export function setClock(status) {
  clockOffset = Date.parse(status.time) - Date.now();
}

/** The server's time, which the browser's may be far from. */
export function now() {
  return Date.now() + clockOffset;
}
