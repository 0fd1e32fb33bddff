// Taking an entry out of use without losing it: retract it, replace it, or supersede it.

import { about, get, identity, ownerOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clip, listed, moment } from "../lib/format.js";
import { field, openForm, textArea, textInput } from "../ui/forms.js";
import { follow } from "../ui/live.js";
import { badge, said, searchField } from "../ui/widgets.js";
import { keepingWords, unlessChanged } from "./conflicts.js";

const CANDIDATES = 8;
const KEPT = "It leaves searches and prompts, and stays in the archive. Restore undoes this.";

const quotation = (entry) => said("blockquote.text", clip(entry.content, 300));
const reasonField = (rest) => field("Reason", textInput("reason", rest), "optional");

export function retract(entry, noun = "entry") {
  const save = unlessChanged(entry, "Retract it anyway", async ({ reason }, if_version) => {
    await about(entry, "POST", "retract", { reason, if_version });
    return "Retracted";
  });
  const rows = [quotation(entry), h("p", KEPT), reasonField({ autofocus: true })];
  openForm({ title: `Retract this ${noun}?`, verb: "Retract", style: "danger", rows, save });
}

function carriedOver({ tags, metadata, pinned, expires_at, turns_cold }) {
  const details = [
    "kind",
    tags.length > 0 && "tags",
    Object.keys(metadata).some((name) => name !== "supersedes") && "metadata",
    pinned && "pin",
    expires_at && !turns_cold && `expiry (${moment(expires_at)})`,
  ];
  return h("p.soft", `The new entry takes over its ${listed(details)}.`);
}

/** `also` is as for `edit`. */
export function replace(entry, also = null) {
  const save = unlessChanged(entry, "Replace it anyway", async (touched, if_version) => {
    const { content = entry.content } = touched;
    await about(entry, "POST", "replace", { content, if_version }).catch(keepingWords);
    await also?.run();
    return "Replaced";
  });
  const text = textArea("content", entry.content, { required: true, autofocus: true });
  const rows = [
    quotation(entry),
    h("p", KEPT),
    field("What is true now", text),
    carriedOver(entry),
    also?.rows,
  ];
  openForm({ title: "Replace this entry", verb: "Replace", rows, save });
  text.select();
}

/** The durable entries that could succeed one: all who saw it must see its successor. */
async function entriesAfter(entry, q) {
  const tier = ["slow", "glacial", "mound"];
  const scope = entry.scope === "shared" ? "shared" : null;
  const page = { q, tier, scope, limit: CANDIDATES + 1, reverse: true, touch: false };
  const { entries } = await get("memory", { ...ownerOf(entry), ...page, all_tiers: true });
  return entries.filter((each) => identity(each) !== identity(entry));
}

/** `candidates(q)` gives the entries to choose the successor from. */
export function supersede(entry, noun = "entry", candidates = (q) => entriesAfter(entry, q)) {
  const closed = new AbortController();
  const list = h(".choices");
  let [q, by] = ["", null];

  const choice = (each) =>
    h(
      "label.choice",
      { "data-key": identity(each) },
      h("input", {
        type: "radio",
        name: "by",
        checked: by != null && identity(each) === identity(by),
        onchange: () => (by = each),
      }),
      said("span.text", clip(each.content, 160)),
      each.tier && [each.scope === "shared" && h("small", "shared"), badge(each.tier)],
    );
  const { reload } = follow(list, closed.signal, {
    ask: () => q,
    load: candidates,
    draw: (found) =>
      found.length ? found.slice(0, CANDIDATES).map(choice) : h("p.quiet", "Nothing matches."),
    live: false,
  });
  const search = searchField("Find what supersedes it", "", (typed) => {
    q = typed;
    reload();
  });
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());

  const save = unlessChanged(entry, "Supersede it anyway", async ({ reason }, if_version) => {
    if (!list.querySelector(":checked")) throw new Error("Choose what supersedes it.");
    const successor = { by: by.key, by_scope: by.scope };
    await about(entry, "POST", "supersede", { reason, if_version }, successor);
    return "Superseded";
  });
  const rows = [quotation(entry), h("p", KEPT), search, list, reasonField()];
  const box = openForm({ title: `Supersede this ${noun}`, verb: "Supersede", rows, save });
  box.addEventListener("close", () => closed.abort());
}
