// The drawer that shows one entry: what it says, why it is where it is, and what it said before.

import { about, identity, versionOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, clip, count, percent, words } from "../lib/format.js";
import { stringify } from "../lib/json.js";
import { go, link } from "../lib/route.js";
import { dialog } from "../ui/dialogs.js";
import { follow } from "../ui/live.js";
import { badge, button, chip, facts, heat, meter, said, tone, when } from "../ui/widgets.js";
import { actionsFor } from "./actions.js";
import { changesBetween } from "./changes.js";
import { NO_ENTRY, addressedEntry, entryLink } from "./opening.js";

const VERSIONS_AT_ONCE = 20;
const FIRST_VERSION_CHARACTERS = 2000;
const MOST_SUCCESSIONS = 20;

let open = null; // the drawer on the page: {name, box, closed}

/** Open, change or close the drawer, so that it shows the entry that the address names. */
export function showAddressedEntry() {
  const entry = addressedEntry();
  const name = entry && identity(entry);
  if (name === (open?.name ?? null)) return;
  closeDrawer();
  if (entry) open = { name, ...drawerFor(entry) };
}

/** Take the drawer away, and leave the address as it is. */
export function closeDrawer() {
  open?.closed.abort();
  open?.box.close();
  open = null;
}

function drawerFor(named) {
  const body = h(".body");
  const closed = new AbortController();
  const box = dialog("drawer", "Entry", body);
  const match = history.state?.match;
  let versionsShown = VERSIONS_AT_ONCE;

  const leave = (options) => closed.signal.aborted || go(NO_ENTRY, options);
  box.addEventListener("close", () => leave());

  function actionButton({ label, glyph, run }) {
    if (label !== "Delete") return button(label, run, { glyph, "data-id": nameOf(label) });
    const deleteAndLeave = async () => (await run()) && leave({ replace: true });
    return button(label, deleteAndLeave, { glyph, style: "risky" });
  }

  function showOlder() {
    versionsShown += VERSIONS_AT_ONCE;
    return reload();
  }

  function draw({ origin, versions, before, after }) {
    const { entry } = origin;
    const marks = ["pinned", "validated", "resolved"].filter((mark) => entry[mark]);
    return [
      h(
        ".about",
        badge(entry.tier),
        heat(entry.heat),
        h("span", words(entry.kind)),
        marks.map((mark) => h("span.flag", mark)),
      ),
      ending(origin, after),
      said("p.text.content", entry.content),
      h(".actions", actionsFor(entry).map(actionButton)),
      match && section("Why it matches", facts(signals(match))),
      section("Why it is here", steps(origin.steps), lineage(origin, before)),
      section("Details", details(entry)),
      Object.keys(entry.metadata).length > 0 &&
        section("Metadata", h("pre.text", stringify(entry.metadata, 2))),
      section(
        "History",
        versionList(versions, versionsShown),
        versions.length > versionsShown && button("Show older versions", showOlder),
      ),
    ];
  }

  const { reload } = follow(body, closed.signal, { load: () => load(named, versionsShown), draw });
  return { box, closed };
}

// One button stands for both, so that it keeps the focus when it is pressed.
const nameOf = (label) => (label === "Unpin" ? "Pin" : label);

async function load(named, versionsShown) {
  const [origin, versions] = await Promise.all([
    about(named, "GET", "provenance"),
    about(named, "GET", "history", undefined, { limit: versionsShown + 1, reverse: true }),
  ]);
  const { entry, replaces, superseded_by } = origin;
  // An entry names only those of its own scope that it replaced.
  const earlier = replaces.slice(0, MOST_SUCCESSIONS).map((key) => originOf({ ...entry, key }));
  const [after, ...before] = await Promise.all([
    superseded_by && successorOf(entry, superseded_by),
    ...earlier,
  ]);
  return { origin, versions, before: before.map((each) => each.entry), after: after?.entry };
}

/** Of an entry that has been deleted, only the key is left. */
const originOf = (entry) =>
  about(entry, "GET", "provenance").catch((error) =>
    error.status === 404 ? { entry: { key: entry.key } } : Promise.reject(error),
  );

/** A private entry's successor may be shared, even if a private one has that key too. */
async function successorOf(entry, key) {
  const own = await originOf({ ...entry, key });
  if (entry.scope === "shared" || own.replaces?.includes(entry.key)) return own;
  const shared = await originOf({ ...entry, key, scope: "shared" });
  return shared.entry.content ? shared : own;
}

const section = (title, ...body) => h("section", { "data-key": title }, h("h3", title), body);
const score = (value, name) => [meter(value, `${name} ${value.toFixed(2)}`), value.toFixed(2)];

const signals = ({ score: total, why }) => [
  ["Match", score(total, "Match")],
  ...Object.entries(why)
    .filter(([, share]) => Math.abs(share) >= 0.005)
    .sort((a, b) => b[1] - a[1])
    .map(([name, share]) => [capital(words(name)), score(share, name)]),
];

const steps = (moves) =>
  h(
    "ol.timeline",
    moves.map((step) =>
      h(
        "li",
        tone(step.tier),
        h("p", capital(step.reason)),
        h(".about", badge(step.tier), heat(step.heat), when(step.at)),
      ),
    ),
  );

const mention = (entry) =>
  entry.content
    ? entryLink(entry, clip(entry.content.replaceAll("\n", " "), 110))
    : h("span.soft", "an entry that has been deleted");

const related = (items) =>
  items.length > 0 &&
  h(
    "ul.related",
    items.map((item) => h("li", item)),
  );

/** Why an entry is no longer in use, which is the first thing to know of it. */
function ending({ retracted, reason, judge }, successor) {
  if (!successor && retracted == null) return null;
  const why = reason || retracted;
  return h(
    "p.notice",
    successor ? [h("b", "Replaced by "), mention(successor)] : h("b", "Retracted"),
    why && [": ", h("bdi", why)],
    judge && ` (decided by the judge ${judge})`,
  );
}

function lineage({ debates, patterns, sources, turns, published_from }, before) {
  const debate = ({ id, topic }) => h("a", { href: link("debates", { id }) }, clip(topic, 110));
  return facts([
    ["Replaces", related(before.map(mention))],
    ["Debates", related(debates.map(debate))],
    ["Patterns", related(patterns.map(mention))],
    ["Same theme", related(sources.map(mention))],
    ["Said in", related(turns.map(mention))],
    ["Published from", published_from],
  ]);
}

function details(entry) {
  const audience = {
    session: `Session ${entry.session}`,
    persistent: `Profile ${entry.profile}`,
    shared: "The whole namespace",
  };
  const tagLink = (tag) => h("a", { href: link("memory", { tag }) }, chip(tag));
  return facts([
    ["Key", h("code", entry.key)],
    ["Seen by", audience[entry.scope]],
    ["Written by", entry.author ?? entry.profile],
    ["Round", entry.round],
    ["Tags", entry.tags.length > 0 && entry.tags.map(tagLink)],
    ["Relevance", score(entry.relevance, "Relevance")],
    ["Importance", score(entry.importance, "Importance")],
    ["Confidence", entry.confidence != null && percent(entry.confidence)],
    [
      "Decisions that relied on it",
      entry.worked + entry.failed > 0 && `${entry.worked} worked, ${entry.failed} failed`,
    ],
    ["Read", count(entry.reads, "time")],
    ["Occurred", entry.occurred_at && when(entry.occurred_at)],
    ["Created", when(entry.created_at)],
    [
      entry.turns_cold ? "Turns cold" : "Expires",
      entry.expires_at ? when(entry.expires_at) : "Never by the clock",
    ],
  ]);
}

/** Each version as what it changed. They come newest first, with one more than is shown. */
function versionList(versions, most) {
  if (versions.length < 2) return h("p.soft", "This is its only version.");
  function item(version, n) {
    const earlier = versions[n + 1];
    return h(
      "li",
      { "data-key": versionOf(version), ...tone(n ? "edge" : "accent") },
      earlier
        ? changesBetween(earlier, version)
        : said("p.text", clip(version.content, FIRST_VERSION_CHARACTERS)),
      h(".about", n === 0 && "Current", !earlier && "Oldest kept", when(version.updated_at)),
    );
  }
  return h("ol.timeline.history", versions.slice(0, most).map(item));
}
