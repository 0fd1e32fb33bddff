// Commands that the page advises, which must act on the namespace and profile that it shows.

import { viewer } from "./api.js";

const quoted = (word) =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** `continuum` with these words, and with each name that is not the default. */
export function command(words) {
  const named = ["namespace", "profile"].filter((name) => viewer[name] !== "default");
  return ["continuum", words, ...named.map((name) => `--${name} ${quoted(viewer[name])}`)].join(
    " ",
  );
}
