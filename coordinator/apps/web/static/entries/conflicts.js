// Saving a form only over the version of an entry that the user has been shown.

import { about, versionOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { changesBetween } from "./changes.js";

const newest = (entry) => about(entry, "GET", "memory", undefined, { touch: false });

/**
 * A form's `save`, which calls `write(touched, if_version)`. If somebody has changed the entry, the
 * form shows how, and offers `verb` to go ahead.
 */
export function unlessChanged(entry, verb, write) {
  // An entry that was only named, as a debate's conclusion is, counts as seen when the form opens.
  const opened = Promise.allSettled([entry.version == null ? newest(entry) : entry]);

  const saving = (seen) => async (touched) => {
    const [{ value: first, reason }] = await opened;
    if (reason) throw reason;
    try {
      return await write(touched, versionOf(seen ?? first));
    } catch (error) {
      if (error.status !== 409) throw error;
      const now = await newest(entry);
      throw Object.assign(new Error("Somebody changed this entry after you opened this form."), {
        more: h("section.rival", h("h3", "Their change"), changesBetween(first, now)),
        insist: { verb, save: saving(now) },
      });
    }
  };
  return saving(null);
}

/** For the `catch` of a write from a form that holds the user's words. */
export function keepingWords(error) {
  if (error.status !== 404) throw error;
  throw new Error("This entry was deleted or archived meanwhile. Copy your text to keep it.");
}
