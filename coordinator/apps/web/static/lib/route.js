// The address after `#` holds the view and all its choices, so Back, reload and bookmarks work.
// Views read it, and follow it with `onAddress`. They never keep a choice of their own.

const SAVE_SCROLL_AFTER = 150; // ms

let shown = location.href;
let guard = { objects: () => false };
let wantedScroll = history.state?.scroll ?? null;
let saving;

export function current() {
  const [path, query = ""] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: path || "overview", params: Object.fromEntries(new URLSearchParams(query)) };
}

/** The named parameters of the address. */
export function chosen(...names) {
  const { params } = current();
  return Object.fromEntries(names.map((name) => [name, params[name]]));
}

/** A parameter that counts, such as an offset. Anything else that was typed there is 0. */
export const counted = (text) => (/^\d{1,9}$/.test(text) ? Number(text) : 0);

/** The address of a view, which keeps the chosen namespace and profile. */
export function link(view, params = {}) {
  const whom = chosen("namespace", "profile", "everyone", "new");
  const pairs = Object.entries({ ...whom, ...params }).filter(([, value]) => value);
  return `#/${view}${pairs.length ? `?${new URLSearchParams(pairs)}` : ""}`;
}

/** The present address with some changes. A null removes a parameter. */
export function linkHere(changes) {
  const { view, params } = current();
  return link(view, { ...params, ...changes });
}

/** Go to an address, as a step that Back undoes unless it `replace`s the present one. */
export function visit(target, { replace = false, state = {} } = {}) {
  saveScroll();
  const stays = replace || new URL(target, location.href).href === location.href;
  history[stays ? "replaceState" : "pushState"]({ scroll: scrollY, ...state }, "", target);
  announce();
}

/** Put the first view's address in place of the present one, and tell no view. */
export function forgetPlace() {
  history.replaceState(null, "", "#/overview");
  shown = location.href;
  wantedScroll = null;
}

/** Change some of the present view's choices. */
export const go = (changes, options) => visit(linkHere(changes), options);

export const onAddress = (signal, listener) => addEventListener("address", listener, { signal });

/** While `objects()`, the address is left only if `agrees()` resolves to true. */
export function guardLeaving(objects, agrees) {
  guard = { objects, agrees };
}

/** After Back or a reload, return to where the user was. It is called as content arrives. */
export function restoreScroll() {
  if (wantedScroll == null) return;
  scrollTo(0, wantedScroll);
  if (!document.querySelector("main [aria-busy]")) wantedScroll = null;
}

function announce() {
  shown = location.href;
  dispatchEvent(new Event("address"));
}

function saveScroll() {
  clearTimeout(saving);
  if (wantedScroll == null && shown === location.href)
    history.replaceState({ ...history.state, scroll: scrollY }, "");
}

/** An address without its open entry, which lies over the page and leaves it as it is. */
function pageOf(address) {
  const [view, query] = new URL(address).hash.split("?");
  const choices = [...new URLSearchParams(query)].filter(([name]) => !name.startsWith("entry"));
  return JSON.stringify([view, choices.sort()]);
}

async function onHashChange() {
  if (location.href === shown) return;
  if (guard.objects()) {
    // The browser has already moved, so step forward again while the user decides.
    history.pushState({ scroll: scrollY }, "", shown);
    if (await guard.agrees()) history.back();
    return;
  }
  wantedScroll = history.state?.scroll ?? null;
  if (wantedScroll == null && pageOf(location.href) !== pageOf(shown)) scrollTo(0, 0);
  announce();
}

history.scrollRestoration = "manual";
addEventListener("hashchange", onHashChange);
addEventListener("beforeunload", (event) => guard.objects() && event.preventDefault());
addEventListener("click", saveScroll, { capture: true });
addEventListener("scroll", () => {
  clearTimeout(saving);
  saving = setTimeout(saveScroll, SAVE_SCROLL_AFTER);
});
