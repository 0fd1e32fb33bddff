// Deleting an entry, after saying all that goes with it.

import { about, versionOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clip, count } from "../lib/format.js";
import { confirm } from "../ui/dialogs.js";
import { attempt, said } from "../ui/widgets.js";

const quoted = (text) => ["“", h("bdi", clip(text.split("\n")[0], 80)), "”"];

/** Whether an entry is one of the copies of a debate's conclusion. */
export const isVerdict = ({ key, scope, metadata }) =>
  scope === "shared" &&
  ["decision", "knowledge", "consensus"].some(
    (part) => key === `debate:${metadata.debate}:${part}`,
  );

/** What becomes of a pattern or a summary when one of its sources goes. */
function quoting({ kind, content }) {
  if (kind !== "pattern") return ["The summary ", quoted(content), "."];
  const ending = ", which goes too if it has too few members left.";
  return ["Its line in the pattern ", quoted(content), ending];
}

async function consequences(entry) {
  const [origin, versions, nodes] = await Promise.all(
    ["provenance", "history", "graph/links"].map((route) => about(entry, "GET", route)),
  );
  // A node that was made from an entry, as a plan is, has that entry's key.
  const made = nodes.filter((node) => node.key === entry.key);
  const linked = nodes.length - made.length;
  const concluded = isVerdict(entry) && origin.debates[0];
  return [
    "Its text, in every tier.",
    versions.length > 1 && `Its history: ${count(versions.length - 1, "earlier version")}.`,
    entry.pinned && "Its pin.",
    ...origin.patterns.map(quoting),
    ...origin.turns.map((turn) => [
      "Its sentence in the turn ",
      quoted(turn.content),
      ", and any summary of that turn.",
    ]),
    ...made.map((node) => [`The ${node.label} `, quoted(node.name), " in the graph."]),
    linked > 0 && `Its links to ${count(linked, "node")} of the graph. Those nodes stay.`,
    concluded && [
      "The standing of the debate ",
      quoted(concluded.topic),
      ": its other entries go to the archive, and leave every prompt.",
    ],
  ].filter(Boolean);
}

/** The list of what a delete takes, for its dialog. */
export const takings = (items) => [
  h("p", "This cannot be undone. It takes:"),
  h(
    "ul.bullets",
    items.filter(Boolean).map((item) => h("li", item)),
  ),
];

/** Resolves to whether the entry was deleted. `also` is as for `edit`. */
export async function remove(entry, also = null) {
  let taken;
  try {
    taken = await consequences(entry);
  } catch (error) {
    // A namespace that is over its limit of requests may still delete.
    taken = ["Its text and its history.", `What else it takes is not known. ${error.message}`];
  }
  const body = [said("blockquote.text", clip(entry.content, 300)), takings(taken), also?.rows];
  if (!(await confirm("Delete this entry?", body, "Delete"))) return false;
  const unchanged = { if_version: versionOf(entry) };
  async function run() {
    await about(entry, "DELETE", "memory", undefined, unchanged);
    await also?.run();
  }
  return attempt(run, "Deleted");
}
