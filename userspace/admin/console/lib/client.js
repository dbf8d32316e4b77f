// Requests to the daemon: the token, and errors.

const BASE = new URL("../../", import.meta.url);
const TOKEN = `wiredns token ${BASE.pathname}`;
const TIMEOUT_MS = 20000;
export const UNREACHABLE = 0;

/** @typedef {{type: string, uuid: string, fq_name: string[], record?: string}} Referrer */

export class Failure extends Error {
  /**
   * @param {number} status
   * @param {{message: string, field?: string, referrers?: Referrer[], referrer_count?: number}} error
   */
  constructor(status, {message, field, referrers = [], referrer_count = 0}) {
    super(message);
    this.status = status;
    this.field = field;
    this.referrers = referrers;
    this.referrerCount = referrer_count;
  }
}

/**
 * What a `catch` got, if it is ours. Anything else is a bug, and goes on.
 * @param {unknown} error
 */
export function asFailure(error) {
  if (error instanceof Failure) return error;
  throw error;
}

/** @typedef {{method?: string, body?: unknown, headers?: Record<string, string>}} Options */

/**
 * One try, with no token but that in the options.
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<any>}
 */
export async function send(path, {method, body, headers}) {
  const reply = await fetch(new URL(path, BASE), {
    method,
    body: JSON.stringify(body),
    headers: {Accept: "application/json", "Content-Type": "application/json", ...headers},
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => null);
  const text = await reply?.text().catch(() => undefined);
  if (!reply || text === undefined)
    throw new Failure(UNREACHABLE, {message: "wirednsd does not answer."});
  // A cursor can be too large for a number.
  const json = text && reply.headers.get("Content-Type")?.includes("json")
    ? JSON.parse(text.replace(/"cursor":(\d+)}$/, '"cursor":"$1"}')) : null;
  if (reply.ok) return json;
  const error = json?.error ?? (text.trim() || `HTTP status ${reply.status}`);
  throw new Failure(reply.status, typeof error === "string" ? {message: error} : error);
}

/** @type {((isRenewal: boolean) => Promise<string>) | undefined} */
let askForToken;
/** @type {Promise<void> | undefined} */
let signingIn;

/** All requests that need a token wait for one sign-in. */
function renewToken() {
  signingIn ??= askForToken?.(TOKEN in sessionStorage).then(token => {
    sessionStorage.setItem(TOKEN, token);
    signingIn = undefined;
  });
  return signingIn;
}

/** @param {(isRenewal: boolean) => Promise<string>} ask */
export async function requireToken(ask) {
  askForToken = ask;
  if (!(TOKEN in sessionStorage)) await renewToken();
}

export function forgetToken() {
  sessionStorage.removeItem(TOKEN);
}

/**
 * If the token is refused, the request is sent again after a new sign-in.
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function request(path, options = {}) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = {...options.headers, ...token && {"X-Auth-Token": token}};
  try {
    return await send(path, {...options, headers});
  } catch (error) {
    if (asFailure(error).status !== 401 || !askForToken) throw error;
    if (token === sessionStorage.getItem(TOKEN)) await renewToken();
    return request(path, options);
  }
}
