// The frame: signing in, the pickers, the views and the keys that work everywhere.

import { get, listen, token, viewer } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { add } from "./editor.js";
import { ago, capital } from "./format.js";
import { current, link } from "./route.js";
import * as debates from "./views/debates.js";
import * as graph from "./views/graph.js";
import * as map from "./views/map.js";
import * as memory from "./views/memory.js";
import * as mound from "./views/mound.js";
import * as overview from "./views/overview.js";
import * as prompt from "./views/prompt.js";
import { dialog, empty, failure, iconButton, select } from "./widgets.js";

const VIEWS = new Map(Object.entries({ overview, memory, prompt, debates, mound, map, graph }));
const SHORTCUTS = [
  ["1 – 7", "Go to a view"],
  ["/", "Search"],
  ["n", "Add an entry"],
  ["↑ ↓", "Move through a list (also k and j)"],
  ["Enter", "Open the entry"],
  ["e", "Edit it"],
  ["p", "Pin or unpin it"],
  ["r", "Restore it"],
  ["d", "Delete it, after asking"],
  ["t", "Switch between light and dark"],
  ["Esc", "Close a dialog"],
  ["?", "Show these keys"],
];
const THEME = "continuum.theme";
const [main, nav, pickers, tools, live] = ["main", "nav", "pickers", "tools", "live"].map((id) =>
  document.getElementById(id),
);
let showing = new AbortController(),
  listening = new AbortController(),
  followed = null;

function restart() {
  showing.abort();
  showing = new AbortController();
  for (const open of document.querySelectorAll("dialog")) open.close();
  return showing.signal;
}

async function show() {
  const signal = restart(),
    { view, params } = current();
  const name = VIEWS.has(view) ? view : "overview";
  Object.assign(viewer, {
    namespace: params.namespace,
    profile: params.profile,
    everyone: Boolean(params.everyone),
  });
  let access;
  try {
    access = await get("access");
  } catch (error) {
    if (error.status === 403 && params.namespace)
      location.replace(link(name, { namespace: null, profile: null }));
    else if (!signal.aborted) fill(main, failure(error, show));
    return;
  }
  if (signal.aborted) return;
  Object.assign(viewer, {
    namespace: access.namespace,
    profile: access.profile,
    writes: access.access === "write",
  });
  document.body.classList.remove("locked");
  document.title = `${capital(name)} · Continuum`;
  drawNav(name);
  drawPickers(name, access);
  followChanges();
  const page = h(`.page.${name}-page`);
  fill(main, page);
  VIEWS.get(name).show(page, params, signal);
  scrollTo(0, 0);
  keepPickersFresh(name, access, signal);
}

function drawNav(shown) {
  const item = (name, n) =>
    h(
      "a",
      { href: link(name), "aria-current": name === shown && "page", "data-id": name },
      icon(name),
      h("span", capital(name)),
      h("kbd", { "aria-hidden": "true" }, n + 1),
    );
  fill(nav, [...VIEWS.keys()].map(item));
}

function drawPickers(view, { namespaces, profiles }) {
  const go = (changes) => {
    const placeless = { offset: null, id: null, node: null }; // the search and filters stay
    location.hash = link(view, { ...current().params, ...placeless, ...changes });
  };
  // No name is empty, so the empty value is free to stand for all profiles.
  const names = [["", "All profiles"], ...profiles.map((name) => [name, name])];
  fill(
    pickers,
    h(
      "label",
      h("span", "Namespace"),
      select(
        "Namespace",
        namespaces.map((name) => [name, name]),
        viewer.namespace,
        (namespace) => go({ namespace, profile: null }),
        { "data-id": "namespace" },
      ),
    ),
    h(
      "label",
      h("span", "Profile"),
      select(
        "Profile",
        names,
        viewer.everyone ? "" : viewer.profile,
        (profile) => go({ profile, everyone: profile ? null : "1" }),
        { "data-id": "profile" },
      ),
    ),
  );
}

function keepPickersFresh(view, known, signal) {
  const timer = setInterval(async () => {
    const access = document.hidden ? known : await get("access").catch(() => known);
    if (!signal.aborted && JSON.stringify(access) !== JSON.stringify(known))
      drawPickers(view, (known = access));
  }, 15000);
  signal.addEventListener("abort", () => clearInterval(timer));
}

function followChanges() {
  if (followed === viewer.namespace) return;
  followed = viewer.namespace;
  listening.abort();
  listening = new AbortController();
  listen(listening.signal, (connected) => {
    live.textContent = connected ? "Live" : "Reconnecting";
    live.classList.toggle("on", connected);
  });
}

function askForToken() {
  const refused = Boolean(token.get());
  if (!refused && document.body.classList.contains("locked")) return;
  restart();
  listening.abort();
  followed = null;
  token.set(null);
  document.body.classList.add("locked");
  const input = h("input", {
    type: "password",
    "aria-label": "Token",
    placeholder: "ctm_…",
    required: true,
    pattern: String.raw`\s*\w+\s*`,
    autocomplete: "off",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    token.set(input.value.trim());
    drawTools();
    show();
  };
  const form = h("form", { onsubmit }, input, h("button.button.primary", "Sign in"));
  const hint = [
    "Make one with ",
    h("code", "continuum token create"),
    ". It is kept in this tab only.",
  ];
  fill(
    main,
    h(
      ".card.gate",
      empty("lock", "This server needs a token", hint),
      form,
      h("p.problem", { role: "alert" }, refused && "That token is not valid, or has been revoked."),
    ),
  );
  input.focus();
}

function switchTheme() {
  const root = document.documentElement,
    system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  root.dataset.theme = next;
  if (next === system) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, next);
}

const showKeys = () =>
  dialog(
    "modal",
    "Keys",
    h(
      "dl.body.shortcuts",
      SHORTCUTS.map(([key, does]) => [h("dt", h("kbd", key)), h("dd", does)]),
    ),
  );

function drawTools() {
  const signOut = () => (token.set(null), askForToken());
  fill(
    tools,
    live,
    iconButton("theme", "Switch between light and dark", switchTheme),
    iconButton("keys", "Keys", showKeys, { id: "keys" }),
    token.get() && iconButton("leave", "Sign out", signOut),
  );
}

function step(by) {
  const rows = [...main.querySelectorAll("[data-row]")].filter((row) => row.offsetParent),
    place = rows.indexOf(document.activeElement) + by;
  (place < 0 ? main.querySelector("input[type=search]") : rows[place])?.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (document.querySelector("dialog[open]") || document.body.classList.contains("locked")) return;
  const { key, target } = event,
    search = main.querySelector("input[type=search]");
  if (target.matches("input, textarea, select") && !(key === "ArrowDown" && target === search))
    return;
  const view = [...VIEWS.keys()][Number(key) - 1],
    listed = main.querySelector("[data-row]");
  const action =
    {
      "/": () => (search ? search.select() : (location.hash = link("memory", { focus: "1" }))),
      "?": showKeys,
      t: switchTheme,
      n: viewer.writes && add,
      ...(listed && {
        ArrowDown: () => step(1),
        j: () => step(1),
        ArrowUp: () => step(-1),
        k: () => step(-1),
      }),
    }[key] ||
    (view && (() => (location.hash = link(view))));
  if (!action) return;
  event.preventDefault();
  action();
}

if (localStorage.getItem(THEME))
  document.documentElement.dataset.theme = localStorage.getItem(THEME);
document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("keydown", onKey);
addEventListener("hashchange", show);
addEventListener("unauthorized", askForToken);
setInterval(
  () =>
    document
      .querySelectorAll("time[datetime]")
      .forEach((time) => (time.textContent = ago(time.dateTime))),
  5000,
);
drawTools();
show();
