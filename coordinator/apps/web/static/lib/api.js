// Talks to the server. Addresses are relative, so the app works wherever it is mounted.

import { memberText, parse, stringify } from "./json.js";

const TOKEN = "continuum.token";
const DEADLINE = 20; // seconds
export const LONG_DEADLINE = 600; // for work that grows with the store, such as an import
const TRIES = 4;
const UNREACHABLE = "The server cannot be reached.";
const MAY_BE_DONE = "The change may still have been made.";
const FROM_A_PROXY = {
  413: "That is more than the server, or a proxy in front of it, takes at once.",
  429: "The server is asked too much just now. Try again in a moment.",
  502: UNREACHABLE,
  503: UNREACHABLE,
  504: "The server did not answer its proxy in time.",
};

/** Whom the page speaks for, as `/api/access` says. `everyone` covers all profiles. */
export const viewer = { namespace: null, profile: null, everyone: false, writes: false };

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  // Without a token, nothing else of that user's may stay in the tab either.
  set: (secret) => (secret ? sessionStorage.setItem(TOKEN, secret) : sessionStorage.clear()),
};

/** Parameters that keep a long job to its namespace and profile, wherever the user goes next. */
export const here = () => ({ namespace: viewer.namespace, profile: viewer.profile });

export function address(path, params) {
  const url = new URL(`api/${path}`, document.baseURI);
  for (const [name, value] of Object.entries({ ...here(), ...params })) {
    for (const each of [value].flat())
      if (each != null && each !== "") url.searchParams.append(name, each);
  }
  return url;
}

/** `fetch`, and the whole of its body, within `seconds`. */
export async function fetchWithin(seconds, url, options = {}) {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), 1000 * seconds);
  try {
    const response = await fetch(url, { ...options, signal: limit.signal });
    return { response, content: await response.blob() };
  } catch {
    const late = limit.signal.aborted;
    const cause = late ? `The server did not answer within ${seconds} seconds.` : UNREACHABLE;
    throw Object.assign(new Error(cause), { late });
  } finally {
    clearTimeout(timer);
  }
}

/** Past a quota of requests a second nothing was done, and waiting helps. */
async function patiently(seconds, url, options) {
  for (let tries = 1; ; tries++) {
    const answer = await fetchWithin(seconds, url, options);
    const { status, headers } = answer.response;
    if (status !== 429 || !headers.has("retry-after") || tries === TRIES) return answer;
    await new Promise((done) => setTimeout(done, 1000));
  }
}

let waiting = 0;

function countWaiting(by) {
  waiting += by;
  document.body.classList.toggle("waiting", waiting > 0);
}

async function jsonOf({ response, content }) {
  const isJson = response.headers.get("content-type")?.startsWith("application/json");
  return isJson && content.size ? parse(await content.text()) : null;
}

function refusal(status, problem) {
  let message = problem?.detail ?? FROM_A_PROXY[status] ?? `The server failed (HTTP ${status}).`;
  // The API explains a failed condition in version numbers, which mean nothing to a person.
  if (status === 409 && message.includes("if_version"))
    message = "Somebody changed this entry meanwhile. Look at it again first.";
  if (status === 401) message = "The token is not valid, or has been revoked.";
  return Object.assign(new Error(message), { status, needs: problem?.needs });
}

/** A write that got no answer from the server has an `unknown` outcome, and has not failed. */
const unanswered = (error) =>
  Object.assign(error, { unknown: true, message: `${error.message} ${MAY_BE_DONE}` });

/** The server's answer, as `{response, content}`. `body` is a file, or a value to send as JSON. */
export async function exchange(method, path, params, body, deadline = DEADLINE) {
  const isFile = body instanceof Blob;
  const headers = { "content-type": isFile ? "application/octet-stream" : "application/json" };
  const secret = token.get();
  if (secret) headers.authorization = `Bearer ${secret}`;
  const options = { method, headers, body: isFile ? body : stringify(body) };
  const writes = method !== "GET" && !params?.dry_run && body?.mode !== "preview";
  let answer;
  countWaiting(1);
  try {
    answer = await patiently(deadline, address(path, params), options);
  } catch (error) {
    throw writes ? unanswered(error) : error;
  } finally {
    countWaiting(-1);
  }
  const { ok, status } = answer.response;
  if (ok) return answer;
  // A late refusal of the last user's token must not sign the next one out.
  if (status === 401 && secret === token.get()) dispatchEvent(new Event("unauthorized"));
  const problem = await jsonOf(answer);
  const error = refusal(status, problem);
  // The server says 504 when it lost the store during a commit. A proxy gives no `problem`.
  throw writes && (status === 504 || (status >= 500 && !problem)) ? unanswered(error) : error;
}

export const request = async (...asked) => jsonOf(await exchange(...asked));

export const get = (path, params) => request("GET", path, params);

/** The parameters that speak as an entry's owner. */
export function ownerOf({ namespace, scope, profile, session }) {
  const owner = { namespace: namespace ?? viewer.namespace };
  if (scope !== "shared") owner.profile = profile ?? viewer.profile;
  if (scope === "session") owner.session = session;
  return owner;
}

/** A call on one entry, made as its owner. A browser would rewrite some keys in a path. */
export function about(entry, method, route, body = undefined, params = {}) {
  const named = { exact_key: entry.key, scope: entry.scope, ...ownerOf(entry) };
  return request(method, `${route}/-`, { ...named, ...params }, body);
}

/** A version has 63 bits, and a JavaScript number only 53. */
export const versionOf = (entry) => memberText(entry, "version");

export function identity({ scope, session, profile, key }) {
  const owner = { session, persistent: profile }[scope];
  return JSON.stringify([scope, owner, key]);
}

/** Tell the open views that this page has changed something. */
export const changed = () => dispatchEvent(new Event("changed"));
