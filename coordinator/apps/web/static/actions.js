// What can be done to an entry, from a row, from its drawer or by a key.

import { about, changed, viewer } from "./api.js";
import { h } from "./dom.js";
import { edit } from "./editor.js";
import { RESERVED_KINDS, clip } from "./format.js";
import { confirm, toast } from "./widgets.js";

/** Run a write, and say how it went. `done` is a message, or makes one from the result. */
export async function attempt(write, done) {
  try {
    const result = await write();
    toast(typeof done === "function" ? done(result) : done);
    return true;
  } catch (error) {
    toast(error.message, "failed");
    return false;
  } finally {
    changed();
  }
}

async function remove(entry) {
  const body = [
    h("blockquote.text", clip(entry.content, 300)),
    h("p", "It leaves every tier, with its history. This cannot be undone."),
  ];
  if (!(await confirm("Delete this entry?", body, "Delete"))) return false;
  return attempt(
    () => about(entry, "DELETE", "memory", undefined, { if_version: entry.version }),
    "Deleted",
  );
}

/** The actions that fit the entry. Those with a `key` also stand in its row. */
export function actionsFor(entry) {
  if (!viewer.writes) return [];
  const call = (route, done) => () => attempt(() => about(entry, "POST", route), done);
  const forgotten = entry.heat === "forgotten",
    ordinary = !RESERVED_KINDS.includes(entry.kind);
  const lasting = ordinary && !forgotten && entry.scope !== "session";
  const open = ["blocker", "thread", "question"].includes(entry.kind) && !entry.resolved;
  return [
    forgotten && { label: "Restore", glyph: "restore", key: "r", run: call("restore", "Restored") },
    ordinary && !forgotten && { label: "Edit", glyph: "edit", key: "e", run: () => edit(entry) },
    lasting &&
      !entry.pinned && { label: "Pin", glyph: "pin", key: "p", run: call("pin", "Pinned") },
    entry.pinned && { label: "Unpin", glyph: "pin", key: "p", run: call("unpin", "Unpinned") },
    lasting &&
      entry.heat !== "hot" && {
        label: "Make hot",
        glyph: "hot",
        run: call("make-hot", "Made hot"),
      },
    lasting &&
      !entry.validated && { label: "Validate", glyph: "check", run: call("validate", "Validated") },
    open && !forgotten && { label: "Resolve", glyph: "check", run: call("resolve", "Resolved") },
    { label: "Delete", glyph: "delete", key: "d", run: () => remove(entry), final: true },
  ].filter(Boolean);
}
