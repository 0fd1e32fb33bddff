// The Knowledge Mound: what has been validated, and is kept for good.

import { entryButton } from "../entries/opening.js";
import { retract, supersede } from "../entries/retiring.js";
import { about, get, identity, viewer } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, clip, count, entries as counting, percent, words } from "../lib/format.js";
import { chosen, counted, link } from "../lib/route.js";
import { follow } from "../ui/live.js";
import { PAGE, attempt, badge, button, card, chip, empty, heading, linkButton } from "../ui/widgets.js";
import { meter, pager, said, searchBox, when } from "../ui/widgets.js";

const WAITING = 12; // patterns that are shown

async function load({ q, offset }) {
  const page = { limit: PAGE + 1, offset: counted(offset), all_profiles: viewer.everyone };
  if (!q) {
    const [items, waiting] = await Promise.all([
      get("mound", page),
      page.offset ? [] : get("waiting-patterns", { ...page, limit: WAITING + 1 }),
    ]);
    return { items, waiting };
  }
  const search = async (filters) =>
    (await get("memory", { q, touch: false, ...page, ...filters })).entries;
  const items = await search({ tier: "mound" });
  return { items, lost: items.length ? [] : await search({ heat: ["cold", "forgotten"] }) };
}

function item(entry) {
  const { debate } = entry.metadata;
  const debated = entry.key === `debate:${debate}:knowledge`;
  const confidence = entry.confidence != null && [
    meter(entry.confidence, "Confidence", "mound"),
    ` ${percent(entry.confidence)} confident`,
  ];
  const action = (label, run) =>
    button(label, () => run(entry, "item"), {
      style: "quiet",
      "data-id": `${label} ${identity(entry)}`,
    });
  return h(
    "article.card.item",
    { "data-key": identity(entry) },
    entryButton(
      "button.open",
      entry,
      h("span.about", badge("mound", words(entry.kind)), entry.tags.slice(0, 3).map(chip)),
      said("span.text", clip(entry.content, 420)),
      h("small", capital(entry.reason)),
      h("span.about", confidence && h("span", confidence), when(entry.updated_at)),
    ),
    (debated || viewer.writes) &&
      h(
        "footer.actions",
        debated && h("a.button.quiet", { href: link("debates", { id: debate }) }, "Its debate"),
        viewer.writes && [action("Supersede", supersede), action("Retract", retract)],
      ),
  );
}

function waitingPattern(entry) {
  const relied = entry.worked + entry.failed;
  const results = relied
    ? `${entry.worked} of ${count(relied, "decision")} that relied on it worked`
    : "No decision that relied on it has a result";
  const validate = () => attempt(() => about(entry, "POST", "validate"), "Validated");
  return h(
    "li",
    { "data-key": identity(entry) },
    entryButton("button.open", entry, said("span.text", entry.content.split("\n")[0]), h("small", results)),
    viewer.writes && button("Validate", validate, { "data-id": `Validate ${identity(entry)}` }),
  );
}

function waitingPatterns(waiting = []) {
  if (!waiting.length) return null;
  const all = waiting.length > WAITING && linkButton("All patterns", link("memory", { kind: "pattern" }));
  return card(
    "Patterns that wait",
    all,
    h("p.soft", "One enters the mound when you validate it, or once two decisions that relied on it have worked and none has failed."),
    h("ul.waiting", waiting.slice(0, WAITING).map(waitingPattern)),
  );
}

function nothing(lost, q) {
  if (lost?.length) {
    const hint = `Outside it, ${counting(lost.length)} cold or in the archive ${lost.length === 1 ? "does" : "do"}. Retracted and superseded items are there.`;
    const there = linkButton("Show them", link("memory", { q, heat: "all" }));
    return empty("search", "Nothing in the mound matches", hint, there);
  }
  if (q) return empty("search", "Nothing in the mound matches", "Try other words.");
  const hint =
    "A glacial entry arrives here once it is validated, " +
    "and so does the conclusion of a validated debate.";
  const glacial = linkButton("See the glacial entries", link("memory", { tier: "glacial" }));
  return empty("mound", "The mound is empty", hint, glacial);
}

function draw({ items, lost, waiting }, asked) {
  const offset = counted(asked.offset);
  if (!items.length && !offset)
    return [h(".card", nothing(lost, asked.q)), waitingPatterns(waiting)];
  const shown = items.slice(0, PAGE);
  return [
    h(".cards.small", shown.map(item)),
    pager({ offset, shown: shown.length, more: items.length > PAGE }),
    waitingPatterns(waiting),
  ];
}

export function show(page, signal) {
  const body = h(".stack");
  page.append(
    heading("Knowledge Mound", "Validated knowledge, which never expires or turns cold."),
    searchBox("Search the mound", signal),
    body,
  );
  follow(body, signal, { ask: () => chosen("q", "offset"), load, draw });
}
