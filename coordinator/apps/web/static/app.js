// Shows the view that the address names, for whom it names, once the server lets that user in.
//
// The page is plain ES modules and CSS, with no build step, formatted as by
// `prettier --print-width 100`. `pytest tests/apps/web/dashboard` drives it in Chromium.
//
//   views/    One module or folder a view. Each has `show(page, signal)`, and keeps its choices in
//             the address.
//   frame/    The sidebar, signing in, and the keys.
//   entries/  An entry's row, drawer, editor and actions, which several views share.
//   ui/       Widgets, dialogs, forms and charts, and `follow`, which keeps an element current.
//   lib/      Requests, the address, exact JSON, differences of text, building and patching.
//
// The content security policy forbids writing markup from strings, so build elements with `h()`
// from lib/dom.js. A live update is drawn afresh and then patched in: lib/patch.js says what that
// asks of a listener.

import { closeDrawer, showAddressedEntry } from "./entries/detail.js";
import { noSuchNamespace, notAllowed, signInForm } from "./frame/gate.js";
import { onKey, restoreTheme } from "./frame/keys.js";
import { clearSide, drawConnection, drawNav, drawPickers, drawTools } from "./frame/side.js";
import { get, token, viewer } from "./lib/api.js";
import { listen, watchServer } from "./lib/connection.js";
import { fill, h } from "./lib/dom.js";
import { ago, capital } from "./lib/format.js";
import { chosen, current, forgetPlace, guardLeaving, link, visit } from "./lib/route.js";
import { anyUnsaved, closeDialogs, discardUnsaved } from "./ui/dialogs.js";
import { failure, notice } from "./ui/widgets.js";
import * as audit from "./views/audit.js";
import * as debates from "./views/debates.js";
import * as fleet from "./views/fleet.js";
import * as graph from "./views/graph/view.js";
import * as map from "./views/map.js";
import * as memory from "./views/memory.js";
import * as mound from "./views/mound.js";
import * as overview from "./views/overview/view.js";
import * as person from "./views/person/view.js";
import * as prompt from "./views/prompt.js";

const VIEWS = { overview, memory, person, prompt, debates, mound, map, graph, audit, fleet };
const [RETRY_EVERY, PICKERS_EVERY, TIMES_EVERY] = [2000, 15000, 5000]; // ms
const main = document.getElementById("main");

let showing = new AbortController();
let shownPlace = null;
let listening = new AbortController();
let heardNamespace = null;
let lastUser = null; // whom the page spoke for when its token was refused

/** What a view is built for. Any other change of the address is the view's to follow. */
function place() {
  const { view } = current();
  const whom = chosen("namespace", "profile", "everyone", "new");
  return { view: Object.hasOwn(VIEWS, view) ? view : "overview", ...whom };
}

const isLocked = () => document.body.classList.contains("locked");

function leaveView() {
  showing.abort();
  showing = new AbortController();
  shownPlace = null;
  closeDrawer();
  closeDialogs();
  main.removeAttribute("aria-busy");
  return showing.signal;
}

/** Call `work` every `ms` until `signal` aborts, but never while its last call runs. */
function repeat(signal, ms, work) {
  setTimeout(async () => {
    if (!signal.aborted && !document.hidden) await work();
    if (!signal.aborted) repeat(signal, ms, work);
  }, ms);
}

const askAccess = ({ namespace, profile }) => get("access", { namespace, profile });

async function show() {
  const signal = leaveView();
  const wanted = place();
  fill(main); // what was typed into the view that is left would be lost
  main.setAttribute("aria-busy", "true");
  const [{ value: access, reason: error }] = await Promise.allSettled([askAccess(wanted)]);
  if (signal.aborted) return;
  main.removeAttribute("aria-busy");
  if (lastUser && (access || error.status === 403) && isAnotherUser(access)) return startAfresh();
  document.title = `${capital(wanted.view)} · Continuum`;
  if (error) return showFailure(error, wanted, signal);
  if (!viewsOf(access).includes(wanted.view))
    return visit(link(viewsOf(access)[0]), { replace: true });
  enter(access, wanted);
  if (access.exists || wanted.new || wanted.view === "fleet") showView(access, wanted, signal);
  else {
    fill(main, noSuchNamespace(access));
    showAgainWhen(({ exists }) => exists, wanted, signal);
  }
}

const userOf = (access) => JSON.stringify([access?.namespace, access?.only_profile]);

function isAnotherUser(access) {
  const another = userOf(access) !== lastUser;
  lastUser = null;
  return another;
}

/** Leave nothing of the last user's: not their profile, their search or their open entry. */
function startAfresh() {
  forgetPlace();
  show();
}

function showAgainWhen(ready, wanted, signal) {
  repeat(signal, RETRY_EVERY, async () => {
    const [{ value: access }] = await Promise.allSettled([askAccess(wanted)]);
    if (access && ready(access) && !signal.aborted) show();
  });
}

function showFailure(error, wanted, signal) {
  document.body.classList.remove("locked");
  if (viewer.namespace) drawNav(viewsOf(viewer), wanted.view);
  if (error.status === 403) return fill(main, notAllowed(error));
  fill(main, failure(error, show));
  addEventListener("recovered", show, { signal });
  if (error.status !== 422) showAgainWhen(() => true, wanted, signal);
}

/** A token that is confined to a profile is refused what covers them all. */
function viewsOf({ operator, only_profile }) {
  const closed = [!operator && "fleet", ...(only_profile ? ["overview", "audit"] : [])];
  return Object.keys(VIEWS).filter((name) => !closed.includes(name));
}

function enter(access, wanted) {
  const everyone = Boolean(wanted.everyone) && !access.only_profile;
  Object.assign(viewer, access, { everyone, writes: access.access === "write" });
  document.body.classList.remove("locked");
  drawNav(viewsOf(access), wanted.view);
  drawPickers();
  if (heardNamespace === access.namespace) return;
  stopListening();
  // Listening is noted in the store, which a mistyped name must not be.
  if (!access.exists && !wanted.new) return;
  heardNamespace = access.namespace;
  listen(listening.signal);
}

function stopListening() {
  listening.abort();
  listening = new AbortController();
  heardNamespace = null;
}

function showView(access, wanted, signal) {
  const page = h(`.page.${wanted.view}-page`);
  const stranger = notice(`The profile “${access.profile}” has written nothing in this namespace.`);
  stranger.hidden = !wanted.profile || access.profile_exists;
  page.append(stranger);
  fill(main, page);
  scrollTo(0, 0);
  shownPlace = JSON.stringify(wanted);
  VIEWS[wanted.view].show(page, signal);
  showAddressedEntry();

  async function refreshPickers() {
    // A failure here is one that the view or the banner already shows.
    const [{ value: now }] = await Promise.allSettled([askAccess(wanted)]);
    if (!now || signal.aborted) return;
    Object.assign(viewer, { namespaces: now.namespaces, profiles: now.profiles });
    stranger.hidden ||= now.profile_exists;
    drawPickers();
  }
  repeat(signal, PICKERS_EVERY, refreshPickers);
  addEventListener("changed", refreshPickers, { signal });
}

function onAddress() {
  if (isLocked() && !token.get()) return;
  if (JSON.stringify(place()) !== shownPlace) return show();
  closeDialogs(".modal");
  showAddressedEntry();
}

function lock(refused) {
  leaveView();
  stopListening();
  token.set(null);
  for (const name of Object.keys(viewer)) viewer[name] = null;
  document.body.classList.add("locked");
  document.title = "Sign in · Continuum";
  clearSide();
  drawTools(signOut);
  fill(main, signInForm(refused, signIn));
  main.querySelector("input").focus();
}

function signIn(secret) {
  token.set(secret);
  drawTools(signOut);
  show();
}

function signOut() {
  lock(false);
  lastUser = null;
  fill(document.getElementById("toasts"));
  forgetPlace();
}

function onUnauthorized() {
  if (viewer.namespace) lastUser = userOf(viewer);
  const refused = Boolean(token.get());
  if (refused || !isLocked()) lock(refused);
}

function refreshTimes() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    const text = ago(time.dateTime);
    if (time.textContent !== text) time.textContent = text;
  }
}

restoreTheme();
guardLeaving(anyUnsaved, discardUnsaved);
document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("keydown", onKey);
addEventListener("address", onAddress);
addEventListener("connection", drawConnection);
addEventListener("unauthorized", onUnauthorized);
setInterval(refreshTimes, TIMES_EVERY);
drawTools(signOut);
watchServer();
show();
