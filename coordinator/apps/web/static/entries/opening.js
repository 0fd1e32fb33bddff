// The open entry is part of the address, over whichever view is shown.

import { identity } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { current, go, linkHere } from "../lib/route.js";

export const NO_ENTRY = {
  entry: null,
  entry_scope: null,
  entry_profile: null,
  entry_session: null,
};

const paramsOf = ({ key, scope, profile, session }) => ({
  entry: key,
  entry_scope: scope,
  entry_profile: scope === "shared" ? null : profile,
  entry_session: scope === "session" ? session : null,
});

/** The entry that the address names, or null. */
export function addressedEntry() {
  const { entry, entry_scope, entry_profile, entry_session } = current().params;
  if (!entry) return null;
  return { key: entry, scope: entry_scope, profile: entry_profile, session: entry_session };
}

/** After a search, the signals behind the match go along. */
export function openEntry(entry) {
  const match = entry.why && { score: entry.score, why: entry.why };
  go(paramsOf(entry), { state: { match } });
}

export const entryAddress = (entry) => linkHere(paramsOf(entry));

export const entryLink = (entry, text) => h("a", { href: entryAddress(entry), dir: "auto" }, text);

/** A row that opens an entry, and that the arrow keys reach. */
export const entryButton = (selector, entry, ...body) =>
  h(
    selector,
    {
      type: "button",
      "data-id": identity(entry),
      "data-row": true,
      onclick: () => openEntry(entry),
    },
    body,
  );

/** The same as an item of a list of lines. */
export const entryLine = (entry, ...body) =>
  h("li", { "data-key": identity(entry) }, entryButton("button", entry, body));
