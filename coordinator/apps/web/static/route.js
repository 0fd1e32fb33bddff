// The address after `#` holds the view and its choices, so any state can be bookmarked.

export function current() {
  const [path, query = ""] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: path || "overview", params: Object.fromEntries(new URLSearchParams(query)) };
}

/** An address that keeps the chosen namespace and profile. */
export function link(view, params = {}) {
  const { namespace, profile, everyone } = current().params;
  const pairs = Object.entries({ namespace, profile, everyone, ...params }).filter(
    ([, value]) => value,
  );
  return `#/${view}${pairs.length ? `?${new URLSearchParams(pairs)}` : ""}`;
}

/** Note a choice in the address, without drawing the view again. */
export function note(changes) {
  const { view, params } = current();
  history.replaceState(null, "", link(view, { ...params, ...changes }));
}
