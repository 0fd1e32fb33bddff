// Talks to the server. Addresses are relative, so the app works wherever it is mounted.

const TOKEN = "continuum.token";

/** Whom the page speaks for. `everyone` lists the entries of all profiles. */
export const viewer = { namespace: null, profile: null, everyone: false, writes: true };

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (secret) =>
    secret ? sessionStorage.setItem(TOKEN, secret) : sessionStorage.removeItem(TOKEN),
};

function address(path, params) {
  const url = new URL(`api/${path}`, document.baseURI);
  for (const [name, value] of Object.entries({
    namespace: viewer.namespace,
    profile: viewer.profile,
    ...params,
  })) {
    for (const each of [value].flat())
      if (each != null && each !== "") url.searchParams.append(name, each);
  }
  return url;
}

// A version has 63 bits, and a JavaScript number only 53.
const exactly = (name, value, context) =>
  name === "version" && typeof value === "number" && value > Number.MAX_SAFE_INTEGER
    ? (context?.source ?? value)
    : value;

export async function request(method, path, params = {}, body = undefined) {
  const headers = { "content-type": "application/json" };
  if (token.get()) headers.authorization = `Bearer ${token.get()}`;
  const response = await fetch(address(path, params), {
    method,
    headers,
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const isJson = response.headers.get("content-type")?.startsWith("application/json");
  const result =
    isJson && response.status !== 204 ? JSON.parse(await response.text(), exactly) : null;
  if (response.ok) return result;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const error = new Error(result?.detail ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

export const get = (path, params) => request("GET", path, params);

/** A call on one entry, made as its owner. A browser would rewrite some keys in a path. */
export function about(entry, method, route, body = undefined, params = {}) {
  const owner = { scope: entry.scope };
  if (entry.scope !== "shared") owner.profile = entry.profile;
  if (entry.scope === "session") owner.session = entry.session;
  return request(method, `${route}/-`, { exact_key: entry.key, ...owner, ...params }, body);
}

export const identity = (entry) =>
  JSON.stringify([
    entry.scope,
    { session: entry.session, persistent: entry.profile }[entry.scope],
    entry.key,
  ]);

/** Tell the open views that what they show may be out of date. */
export const changed = () => dispatchEvent(new Event("changed"));

/** Follow the namespace's changes until `signal` aborts, reconnecting as needed. */
export function listen(signal, onState, wait = 500) {
  if (signal.aborted) return;
  const url = address("events", { all_profiles: true });
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(
    url,
    token.get() ? ["continuum", `bearer.${token.get()}`] : ["continuum"],
  );
  const stop = () => socket.close();
  signal.addEventListener("abort", stop);
  socket.onmessage = changed;
  socket.onopen = () => {
    wait = 500;
    onState(true);
    changed();
  };
  socket.onclose = () => {
    signal.removeEventListener("abort", stop);
    if (signal.aborted) return;
    onState(false);
    changed();
    setTimeout(() => listen(signal, onState, Math.min(2 * wait, 8000)), wait);
  };
}
