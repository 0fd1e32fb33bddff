// Entries as rows of a list.

import { actionsFor } from "./actions.js";
import { identity, viewer } from "./api.js";
import { openEntry } from "./detail.js";
import { h, icon } from "./dom.js";
import { clip, number, words } from "./format.js";
import { badge, button, chip, heat, iconButton, meter, when } from "./widgets.js";

export const PAGE = 50;
const MADE_UP_KEY = /^[0-9a-f]{20,24}$/;

function row(entry) {
  const actions = actionsFor(entry).filter((action) => action.key);
  const onkeydown = (event) => {
    const action = actions.find(({ key }) => key === (event.key === "Delete" ? "d" : event.key));
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action.run();
  };
  const [measure, value] =
    entry.score == null ? ["Relevance", entry.relevance] : ["Match", entry.score];
  const owner = entry.scope === "persistent" ? viewer.everyone && entry.profile : entry.scope;
  const open = h(
    "button.open",
    {
      type: "button",
      "data-id": identity(entry),
      "data-row": true,
      onclick: () => openEntry(entry),
      onkeydown,
    },
    h("span.text", { dir: "auto" }, clip(entry.content, 400)),
    h(
      "span.about",
      badge(entry.tier),
      heat(entry.heat),
      h("span", words(entry.kind)),
      owner && h("span", owner),
      entry.pinned && h("span.flag", icon("pin"), "pinned"),
      entry.validated && h("span.flag", icon("check"), "validated"),
      entry.resolved && h("span", "resolved"),
      entry.tags.slice(0, 3).map(chip),
      !MADE_UP_KEY.test(entry.key) && h("code.key", entry.key),
    ),
  );
  return h(
    `li.entry.is-${entry.heat}`,
    { "data-key": entry.key },
    open,
    h(
      ".row-actions",
      actions.map(({ glyph, label, run }) => iconButton(glyph, label, run, { tabindex: -1 })),
    ),
    h(
      ".measure",
      h("span", meter(value, `${measure} ${value.toFixed(2)}`), value.toFixed(2)),
      when(entry.updated_at),
    ),
  );
}

export const entryList = (entries) =>
  h("ul.entries", { "aria-label": "Entries" }, entries.map(row));

export function pager(offset, shown, next, go) {
  if (!offset && next == null) return null;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    h("span", shown ? `${number(offset + 1)} to ${number(offset + shown)}` : "No more"),
    button("Previous", () => go(Math.max(0, offset - PAGE)), {
      disabled: !offset,
      "data-id": "previous",
    }),
    button("Next", () => go(next), { disabled: next == null, "data-id": "next" }),
  );
}
