// One action on many entries, with a count before it and an account after.

import { changed, here, ownerOf, request, versionOf } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { clip, entries as counted, number } from "../lib/format.js";
import { confirm, dialog, report } from "../ui/dialogs.js";
import { openForm, tagsField } from "../ui/forms.js";
import { button, meter, said, segments, toast } from "../ui/widgets.js";
import { takings } from "./removal.js";

const AT_ONCE = 100;
const NAMED = 5;
const DONE = {
  delete: "Deleted",
  tag: "Tagged",
  untag: "Untagged",
  pin: "Pinned",
  unpin: "Unpinned",
  restore: "Restored",
};

/** Requests of a bounded size, each made as the owner of its entries. */
function* requestsFor(entries) {
  const whom = here();
  const owned = Map.groupBy(entries, (entry) => JSON.stringify({ ...whom, ...ownerOf(entry) }));
  for (const [owner, group] of owned)
    for (let start = 0; start < group.length; start += AT_ONCE)
      yield [JSON.parse(owner), group.slice(start, start + AT_ONCE)];
}

/** A dialog that shows how far the work is. Closing it stops the work. */
function progress(total) {
  const body = h(".body", { role: "status" });
  const stop = button("Stop", () => box.close());
  const box = dialog("modal", `Working on ${counted(total)}`, [body, h("footer", stop)]);
  const show = (done) =>
    fill(body, h("p.progress", meter(done / total, "Progress"), `${number(done)} done`));
  show(0);
  return { box, show };
}

function send(action, owner, entries, tags) {
  const named = ({ key, scope }) => ({ key, scope });
  if (action !== "delete")
    return request("POST", "bulk", owner, { action, tags, entries: entries.map(named) });
  // What was counted and shown is what is deleted, and not a later text under its key.
  const asSeen = (entry) => ({ ...named(entry), if_version: versionOf(entry) });
  return request("DELETE", "bulk", owner, { entries: entries.map(asSeen) });
}

async function apply(selection, action, entries, tags = []) {
  const requests = [...requestsFor(entries)];
  const bar = requests.length > 1 ? progress(entries.length) : null;
  const outcome = { total: entries.length, done: 0, skipped: [], unsure: 0, fault: null };
  for (const [owner, part] of requests) {
    if (bar && !bar.box.open) break;
    const [{ value: tally, reason }] = await Promise.allSettled([send(action, owner, part, tags)]);
    if (reason) {
      // A store that fails may do so in the middle of a request.
      const unsure = reason.unknown || reason.status >= 500 ? part.length : 0;
      Object.assign(outcome, { fault: reason, unsure });
      break;
    }
    const skipped = new Map(tally.skipped.map(({ index, reason }) => [part[index], reason]));
    outcome.done += tally.done;
    outcome.skipped.push(...[...skipped].map(([{ content }, reason]) => ({ content, reason })));
    if (action === "delete")
      selection.set(
        part.filter((entry) => !skipped.has(entry)),
        false,
      );
    else for (const change of tally.changed) selection.changed(change);
    bar?.show(outcome.done + outcome.skipped.length);
  }
  bar?.box.close();
  changed();
  account(DONE[action], outcome);
}

const sample = (entries) =>
  h(
    "ul.bullets",
    entries.slice(0, NAMED).map((entry) => said("li", clip(entry.content, 90))),
    entries.length > NAMED && h("li.soft", `and ${number(entries.length - NAMED)} more`),
  );

function account(verb, { total, done, skipped, unsure, fault }) {
  if (done === total) return toast(`${verb} ${counted(done)}`);
  const left = total - done - skipped.length - unsure;
  const byReason = Map.groupBy(skipped, (entry) => entry.reason);
  const share = `${unsure ? "at least " : ""}${number(done)} of ${counted(total)}`;
  report(unsure && !done ? "The outcome is unknown" : `${verb} ${share}`, [
    fault && h("p.problem", { role: "alert" }, fault.message),
    unsure > 0 && h("p", `Of ${counted(unsure)} it is not known. Doing it again is safe.`),
    left > 0 && h("p", `It stopped with ${counted(left)} to go.`),
    [...byReason].slice(0, NAMED).map(([reason, group]) => [h("p", reason), sample(group)]),
    byReason.size > NAMED && h("p.soft", `${counted(skipped.length)} were left in all.`),
  ]);
}

/**
 * A delete rewrites the turns and patterns that quote the entry, and the other parts of its debate.
 * Those go first, or they would seem to have been edited by somebody else.
 */
const FOLLOWS = /^(turn|summary|pattern):|^debate:(?!.*:(knowledge|decision|consensus)$)/s;
const followersFirst = (entries) =>
  entries.toSorted((a, b) => FOLLOWS.test(b.key) - FOLLOWS.test(a.key));

async function deleteAll(selection, entries) {
  const among = (test, what) => {
    const found = entries.filter(test).length;
    return found > 0 && `${counted(found)} ${what}.`;
  };
  const taken = takings([
    "Their texts, in every tier, and their history.",
    among((entry) => entry.pinned, "with a pin"),
    among((entry) => entry.tier === "mound", "of the Knowledge Mound"),
    among(
      (entry) => entry.key.startsWith("debate:"),
      "of debates. A debate that loses its conclusion goes to the archive",
    ),
    "Their lines in patterns, their links to the graph, and the plans that were made from them.",
  ]);
  const verb = `Delete ${counted(entries.length)}`;
  if (await confirm(`${verb}?`, [sample(entries), taken], verb))
    await apply(selection, "delete", followersFirst(entries));
}

function tagAll(selection, entries) {
  const choice = h("");
  let action;
  const choose = (value) => {
    action = value;
    const options = [
      ["tag", "Add these tags"],
      ["untag", "Remove these tags"],
    ];
    fill(choice, segments("Action", options, action, choose));
  };
  choose("tag");

  async function save({ tags }) {
    if (!tags) throw new Error("Type a tag.");
    await apply(selection, action, entries, JSON.parse(tags));
  }
  const rows = [choice, tagsField([], { autofocus: true })];
  openForm({ title: `Tag ${counted(entries.length)}`, verb: "Apply", rows, save });
}

/** The buttons for a selection. Each acts on those of its entries that it fits. */
export function bulkButtons(selection) {
  const { entries } = selection;
  const inUse = entries.filter((entry) => entry.heat !== "forgotten");
  const offer = (label, glyph, fitting, run, style) =>
    fitting.length > 0 &&
    button(`${label} ${number(fitting.length)}`, () => run(selection, fitting), {
      glyph,
      style,
      "data-id": `bulk ${label}`,
    });
  const direct = (action) => (selection, fitting) => apply(selection, action, fitting);
  const unpinned = inUse.filter((entry) => !entry.pinned);
  const pinned = inUse.filter((entry) => entry.pinned);
  const lost = entries.filter((entry) => ["cold", "forgotten"].includes(entry.heat));
  return [
    offer("Tag", "tag", inUse, tagAll),
    offer("Pin", "pin", unpinned, direct("pin")),
    offer("Unpin", "pin", pinned, direct("unpin")),
    offer("Restore", "restore", lost, direct("restore")),
    offer("Delete", "delete", entries, deleteAll, "risky"),
  ];
}
