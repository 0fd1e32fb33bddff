// Browse, search and filter entries, and act on many at once.

import { bulkButtons } from "../entries/bulk.js";
import { add } from "../entries/editor.js";
import { entryList } from "../entries/list.js";
import { Selection } from "../entries/selection.js";
import { openExport, openImport } from "../entries/transfer.js";
import { LONG_DEADLINE, get, request, viewer } from "../lib/api.js";
import { command } from "../lib/commands.js";
import { h } from "../lib/dom.js";
import { HEATS, KINDS, RESERVED_KINDS, SCOPES, TIERS } from "../lib/format.js";
import { capital, entries as counting, listed, number, sum } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { chosen, counted, go, linkHere, onAddress } from "../lib/route.js";
import { follow } from "../ui/live.js";
import { PAGE, button, checkbox, empty, heading, linkButton, notice } from "../ui/widgets.js";
import { pager, searchBox, select, toast } from "../ui/widgets.js";

const FILTERS = {
  tier: [["", "Any tier"], ...TIERS],
  heat: [["", "Not forgotten"], ["all", "Any heat"], ...HEATS],
  kind: [["", "Any kind"], ...KINDS, ...RESERVED_KINDS],
  scope: [["", "Any scope"], ...SCOPES],
};
const NARROWING = ["q", "tag", ...Object.keys(FILTERS)];

const ask = () => chosen(...NARROWING, "all_tiers", "offset");

/** The question as the API takes it. */
const queryOf = ({ offset, ...asked }) => ({
  ...asked,
  heat: asked.heat === "all" ? HEATS : asked.heat,
  all_profiles: viewer.everyone,
});

/** The heats that a question surely covers. The strict lifecycle hides cold entries from a search. */
function heatsOf({ q, heat, all_tiers }) {
  if (heat) return heat === "all" ? HEATS : [heat];
  return q && !all_tiers ? ["hot", "warm"] : ["hot", "warm", "cold"];
}

function countIn({ cells }, asked) {
  const tiers = asked.tier ? [asked.tier] : TIERS;
  return sum(tiers.flatMap((tier) => heatsOf(asked).map((heat) => cells[tier][heat])));
}

const page = (asked, offset = 0) =>
  get("memory", { ...queryOf(asked), offset, limit: PAGE, reverse: true, touch: false });

/** The matches at the heats that the question left out. */
async function beyond(asked) {
  const heats = HEATS.filter((heat) => !heatsOf(asked).includes(heat));
  if (asked.heat || !heats.length) return { entries: [] };
  return page({ ...asked, heat: heats });
}

/** How many of the fast entries that the overview counts are in other processes. */
async function unlisted(asked) {
  const [{ stats }, own] = await Promise.all([
    get("overview"),
    get("stats", { all_profiles: true }),
  ]);
  return countIn(stats, asked) - countIn(own, asked);
}

async function load(asked) {
  const offset = counted(asked.offset);
  const { entries, next_offset } = await page(asked, offset);
  const found = { entries, offset, more: next_offset != null };
  const byCellOnly = !(asked.q || asked.tag || asked.kind || asked.scope);
  if (!found.more && (entries.length || !offset)) found.total = offset + entries.length;
  else if (byCellOnly)
    found.total = countIn(await get("stats", { all_profiles: viewer.everyone }), asked);
  if (!entries.length && !offset) found.beyond = await beyond(asked);
  if (asked.tier === "fast" && !viewer.only_profile) found.unlisted = await unlisted(asked);
  return found;
}

function filters() {
  const now = ask();
  const choose = (changes) => go({ offset: null, ...changes });
  return [
    Object.entries(FILTERS).map(([name, options]) =>
      select(capital(name), options, now[name], (value) => choose({ [name]: value })),
    ),
    h("input", {
      placeholder: "Tag",
      "aria-label": "Tag",
      dir: "auto",
      value: now.tag,
      onchange: (event) => choose({ tag: event.target.value.trim() }),
    }),
    checkbox("Search all tiers", Boolean(now.all_tiers), (ticked) =>
      choose({ all_tiers: ticked && "true" }),
    ),
  ];
}

function beyondInWords({ entries, next_offset }) {
  const byHeat = Map.groupBy(entries, (entry) => entry.heat);
  const counts = listed([...byHeat].map(([heat, group]) => `${group.length} ${heat}`));
  const ending = entries.length === 1 ? "entry does" : "entries do";
  return `But ${next_offset == null ? "" : "at least "}${counts} ${ending}.`;
}

function nothing(found, asked) {
  const others = !viewer.everyone && !viewer.only_profile;
  const everywhere = others && linkButton("Look in all profiles", linkHere({ everyone: "1" }));
  const cleared = Object.fromEntries(NARROWING.map((name) => [name, null]));
  const clear = button("Clear the search", () => go(cleared));
  const narrowed = NARROWING.some((name) => asked[name]);
  if (found.beyond.entries.length) {
    const reveal = button("Show them", () => go({ heat: "all" }), { style: "primary" });
    const hint = beyondInWords(found.beyond);
    return empty("search", "Nothing in use matches", hint, reveal, narrowed && clear, everywhere);
  }
  if (found.unlisted > 0) return null;
  if (narrowed)
    return empty(
      "search",
      "Nothing matches",
      "Try other words, or fewer filters.",
      clear,
      everywhere,
    );
  const hint = [
    "Entries appear here as agents write them, or from ",
    h("code", command("add")),
    ".",
  ];
  const first = viewer.writes && button("Add the first entry", add, { style: "primary" });
  return empty("memory", "Nothing remembered yet", hint, first, everywhere);
}

const elsewhere = (count) =>
  notice(
    h("b", `${counting(count)} in the fast tier cannot be listed. `),
    "A fast entry lives inside the process that wrote it, and other processes only report how " +
      "many they hold. It shows here once it is read enough to reach the medium tier.",
  );

async function selectAllMatches(selection, asked) {
  try {
    const found = await request("GET", "matches", queryOf(asked), undefined, LONG_DEADLINE);
    selection.set(found.entries, true);
    if (found.truncated)
      toast(`Only the first ${counting(found.entries.length)} are selected.`, "failed");
  } catch (error) {
    toast(error.message, "failed");
  }
}

/** The count above a list, and what can be done with those that are ticked. */
function listHead(found, asked, selection) {
  const { entries, total, offset, more } = found;
  const size = total == null ? `At least ${counting(offset + entries.length)}` : counting(total);
  if (!selection) return h(".list-head", h("b.total", size));
  const ticked = selection.entries.length;
  const whole = entries.every((entry) => selection.has(entry));
  const tickPage = h("input", {
    type: "checkbox",
    "aria-label": "Select this page",
    checked: whole,
    onchange: () => selection.set(entries, !whole),
  });
  const couldGrow = ticked > 0 && (more || offset > 0) && ticked !== total;
  return h(
    ".list-head",
    h("label.pick", tickPage),
    h("b.total", { role: "status" }, ticked ? `${number(ticked)} selected` : size),
    couldGrow &&
      button("Select all matches", () => selectAllMatches(selection, asked), { style: "quiet" }),
    ticked > 0 && button("Clear", () => selection.clear(), { style: "quiet" }),
    ticked > 0 && h(".actions", bulkButtons(selection)),
  );
}

export function show(page, signal) {
  const [controls, results] = [h(".filters"), h(".stack")];
  let selection = null;
  let selectedFor = null;

  function draw(found, asked) {
    const { entries, offset, more, total } = found;
    // Ticks that another search made could not be seen, and so must not be acted on.
    const search = JSON.stringify(queryOf(asked));
    if (viewer.writes && search !== selectedFor) selection = new Selection(redraw);
    selectedFor = search;
    selection?.sees(entries, !offset && !more);
    const list = entries.length > 0 && [
      listHead(found, asked, selection),
      entryList(entries, selection),
    ];
    const body = list || offset ? list : nothing(found, asked);
    return [
      found.unlisted > 0 && elsewhere(found.unlisted),
      body !== null &&
        h(".card.flush", body, pager({ offset, shown: entries.length, more, total })),
    ];
  }

  const { redraw } = follow(results, signal, { ask, load, draw });
  const search = searchBox("Search by keyword or meaning", signal);
  patch(controls, filters());
  onAddress(signal, () => patch(controls, filters()));
  const lead = viewer.everyone
    ? "The entries of every profile."
    : `What the profile ${viewer.profile} can see.`;
  const actions = [
    viewer.writes && button("Import", openImport, { glyph: "upload" }),
    button("Export", openExport, { glyph: "download" }),
    viewer.writes && button("Add entry", add, { glyph: "add", style: "primary" }),
  ];
  page.append(heading("Memory", lead, actions), search, controls, results);
  if (history.state?.searching) search.querySelector("input").focus();
}
