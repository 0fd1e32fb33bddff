// The Knowledge Mound: what has been validated, and is kept for good.

import { get, identity, viewer } from "../api.js";
import { openEntry } from "../detail.js";
import { h } from "../dom.js";
import { PAGE, pager } from "../entries.js";
import { capital, clip, percent, words } from "../format.js";
import { follow } from "../live.js";
import { current, link, note } from "../route.js";
import { badge, chip, empty, heading, meter, searchBox, when } from "../widgets.js";

async function load() {
  const { q, offset = 0 } = current().params,
    page = { limit: PAGE + 1, offset, all_profiles: viewer.everyone };
  const items = q
    ? (await get("memory", { q, tier: "mound", touch: false, ...page })).entries
    : await get("mound", page);
  return { items, q, offset: Number(offset) };
}

const item = (entry) =>
  h(
    "button.card.item",
    {
      type: "button",
      "data-id": identity(entry),
      "data-row": true,
      onclick: () => openEntry(entry),
    },
    h("span.about", badge("mound", words(entry.kind)), entry.tags.slice(0, 3).map(chip)),
    h("span.text", { dir: "auto" }, clip(entry.content, 420)),
    h("small", capital(entry.reason)),
    h(
      "span.about",
      entry.confidence != null &&
        h(
          "span",
          meter(entry.confidence, "Confidence", "mound"),
          ` ${percent(entry.confidence)} confident`,
        ),
      when(entry.updated_at),
    ),
  );

export function show(page, params, signal) {
  const body = h(".stack");
  const choose = (changes) => (note(changes), reload());
  const reload = follow(body, signal, load, ({ items, q, offset }) => {
    if (items.length || offset) {
      const shown = items.slice(0, PAGE);
      return [
        h(".cards.small", shown.map(item)),
        pager(offset, shown.length, items.length > PAGE ? offset + PAGE : null, (to) =>
          choose({ offset: to }),
        ),
      ];
    }
    if (q) return h(".card", empty("search", "Nothing in the mound matches", "Try other words."));
    const hint =
      "A glacial entry arrives here once it is validated, and so does the conclusion of a validated debate.";
    return h(
      ".card",
      empty(
        "mound",
        "The mound is empty",
        hint,
        h(
          "a.button.plain",
          { href: link("memory", { tier: "glacial" }) },
          "See the glacial entries",
        ),
      ),
    );
  });
  page.append(
    heading("Knowledge Mound", "Validated knowledge, which never expires or turns cold."),
    searchBox("Search the mound", params.q, (q) => choose({ q, offset: null })),
    body,
  );
}
