// The side of the page: the pickers, the views, and the state of the connection.

import { NO_ENTRY } from "../entries/opening.js";
import { token, viewer } from "../lib/api.js";
import { connection } from "../lib/connection.js";
import { h } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { go, link } from "../lib/route.js";
import { icon } from "../ui/icons.js";
import { iconButton, select } from "../ui/widgets.js";
import { showKeys, switchTheme } from "./keys.js";

// These name things of one namespace or profile. A search and its filters suit any.
const PLACELESS = { ...NO_ENTRY, offset: null, id: null, node: null, open: null, cluster: null };

const part = (id) => document.getElementById(id);

export function drawNav(names, shown) {
  const item = (name, n) =>
    h(
      "a",
      { href: link(name), "aria-current": name === shown && "page", "data-id": name },
      icon(name),
      h("span", capital(name)),
      h("kbd", { "aria-hidden": "true" }, (n + 1) % 10),
    );
  patch(part("nav"), names.map(item));
}

const picker = (label, options, chosen, onChoose) =>
  h("label", h("span", label), select(label, options, chosen, onChoose, { "data-id": label }));

export function drawPickers() {
  const asOptions = (names) => names.map((name) => [name, name]);
  const chooseNamespace = (namespace) => go({ ...PLACELESS, namespace, profile: null, new: null });
  // The namespace is written too, so that this address never applies its profile to another.
  const chooseProfile = (profile) =>
    go({ ...PLACELESS, namespace: viewer.namespace, profile, everyone: !profile && "1" });
  // No name is empty, so the empty value is free to stand for all profiles.
  const all = viewer.only_profile ? [] : [["", "All profiles"]];
  const profile = viewer.everyone ? "" : viewer.profile;
  patch(
    part("pickers"),
    picker("Namespace", asOptions(viewer.namespaces), viewer.namespace, chooseNamespace),
    picker("Profile", [...all, ...asOptions(viewer.profiles)], profile, chooseProfile),
  );
}

export function clearSide() {
  patch(part("nav"));
  patch(part("pickers"));
}

export function drawTools(onSignOut) {
  patch(
    part("buttons"),
    iconButton("theme", "Switch between light and dark", switchTheme),
    iconButton("keys", "Keys", showKeys, { id: "keys" }),
    token.get() && iconButton("leave", "Sign out", onSignOut),
  );
}

export function drawConnection() {
  const { trouble, wanted, hearing } = connection;
  const live = part("live");
  const deaf = wanted ? "Connecting" : "Not live";
  live.textContent = trouble ? "Offline" : hearing ? "Live" : deaf;
  live.className = `live ${trouble ? "off" : hearing ? "on" : ""}`;
  document.body.classList.toggle("offline", Boolean(trouble));
  const rest = " What you see may be out of date. This page recovers by itself.";
  patch(part("trouble"), trouble && [icon("alert"), h("span", h("b", trouble), rest)]);
}
