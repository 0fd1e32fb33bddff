// The entries that are ticked in a list. They stay ticked from page to page.

import { identity, versionOf } from "../lib/api.js";
import { memberText } from "../lib/json.js";

export class Selection {
  #chosen = new Map();
  #listed = [];
  #last = null;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get entries() {
    return [...this.#chosen.values()];
  }

  has(entry) {
    return this.#chosen.has(identity(entry));
  }

  /** Take note of the page that is shown. If it is the `whole` list, what has left it is let go. */
  sees(entries, whole) {
    const shown = new Map(entries.map((entry) => [identity(entry), entry]));
    this.#listed = entries;
    for (const name of [...this.#chosen.keys()]) {
      if (shown.has(name)) this.#chosen.set(name, shown.get(name));
      else if (whole) this.#chosen.delete(name);
    }
  }

  /**
   * Take note of the user's own change to a ticked entry, which may be on another page. If somebody
   * else had edited it before, it keeps its old version, and so cannot be deleted unseen.
   */
  changed(change) {
    const name = identity(change.entry);
    const seen = this.#chosen.get(name);
    if (!seen) return;
    const { pinned, heat, tier } = change.entry;
    if (versionOf(seen) === memberText(change, "was")) this.#chosen.set(name, change.entry);
    else Object.assign(seen, { pinned, heat, tier });
  }

  /** With `range`, the rows from the last one that was toggled follow this one. */
  toggle(entry, { range = false } = {}) {
    const names = this.#listed.map(identity);
    const to = names.indexOf(identity(entry));
    const from = range && names.includes(this.#last) ? names.indexOf(this.#last) : to;
    this.#last = identity(entry);
    this.set(this.#listed.slice(Math.min(from, to), Math.max(from, to) + 1), !this.has(entry));
  }

  set(entries, ticked) {
    for (const entry of entries) {
      if (ticked) this.#chosen.set(identity(entry), entry);
      else this.#chosen.delete(identity(entry));
    }
    this.#onChange();
  }

  clear() {
    this.#chosen.clear();
    this.#onChange();
  }
}
