// Browse, search and filter entries.

import { get, viewer } from "../api.js";
import { fill, h } from "../dom.js";
import { add } from "../editor.js";
import { PAGE, entryList, pager } from "../entries.js";
import { HEATS, KINDS, RESERVED_KINDS, SCOPES, TIERS, capital } from "../format.js";
import { follow } from "../live.js";
import { current, link, note } from "../route.js";
import { button, empty, heading, searchBox, select } from "../widgets.js";

const FILTERS = { tier: TIERS, heat: HEATS, kind: [...KINDS, ...RESERVED_KINDS], scope: SCOPES };
const NARROWING = ["q", "tag", ...Object.keys(FILTERS)];

async function load() {
  const { q, tier, heat, kind, scope, tag, all_tiers, offset } = current().params;
  const reach = { all_tiers, all_profiles: viewer.everyone, touch: false };
  const page = await get("memory", {
    q,
    tier,
    heat,
    kind,
    scope,
    tag,
    offset,
    limit: PAGE,
    reverse: true,
    ...reach,
  });
  return { ...page, params: current().params };
}

export function show(page, params, signal) {
  const results = h(".card.flush"),
    filters = h(".filters");
  const reload = follow(results, signal, load, draw);
  const choose = (changes) => {
    note({ offset: null, ...changes });
    reload();
  };
  const search = searchBox("Search by keyword or meaning", params.q, (q) => choose({ q }));

  function drawFilters() {
    const now = current().params;
    fill(
      filters,
      Object.entries(FILTERS).map(([name, values]) =>
        select(capital(name), [["", `Any ${name}`], ...values], now[name], (value) =>
          choose({ [name]: value }),
        ),
      ),
      h("input", {
        placeholder: "Tag",
        "aria-label": "Tag",
        value: now.tag,
        onchange: (event) => choose({ tag: event.target.value.trim() }),
      }),
      h(
        "label.check",
        h("input", {
          type: "checkbox",
          checked: Boolean(now.all_tiers),
          onchange: (event) => choose({ all_tiers: event.target.checked && "true" }),
        }),
        "Search cold entries too",
      ),
    );
  }

  function clear() {
    search.querySelector("input").value = "";
    choose(Object.fromEntries(NARROWING.map((name) => [name, null])));
    drawFilters();
  }

  function draw({ entries, next_offset, params: asked }) {
    const offset = Number(asked.offset ?? 0);
    const turn = (to) => (choose({ offset: to }), scrollTo(0, 0));
    if (entries.length || offset)
      return [entryList(entries), pager(offset, entries.length, next_offset, turn)];
    const others =
      !viewer.everyone &&
      h(
        "a.button.plain",
        { href: link("memory", { ...asked, everyone: "1" }) },
        "Look in all profiles",
      );
    if (NARROWING.some((name) => asked[name])) {
      return empty(
        "search",
        "Nothing matches",
        "Try other words, or fewer filters.",
        button("Clear the search", clear),
        others,
      );
    }
    const hint = [
      "Entries appear here as agents write them, or from ",
      h("code", "continuum add"),
      ".",
    ];
    return empty(
      "memory",
      "Nothing remembered yet",
      hint,
      viewer.writes && button("Add the first entry", add, { style: "primary" }),
      others,
    );
  }

  drawFilters();
  const lead = viewer.everyone
    ? "The entries of every profile."
    : `What the profile ${viewer.profile} can see.`;
  page.append(
    heading(
      "Memory",
      lead,
      viewer.writes && button("Add entry", add, { glyph: "add", style: "primary" }),
    ),
    search,
    filters,
    results,
  );
  if (params.focus) {
    note({ focus: null });
    search.querySelector("input").focus();
  }
}
