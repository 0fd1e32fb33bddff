// The drawer that shows one entry: what it says, why it is where it is, and what it said before.

import { actionsFor } from "./actions.js";
import { about } from "./api.js";
import { h } from "./dom.js";
import { capital, clip, count, percent, words } from "./format.js";
import { follow } from "./live.js";
import { link } from "./route.js";
import { badge, button, chip, dialog, facts, heat, meter, tone, when } from "./widgets.js";

const section = (title, ...body) => h("section", h("h3", title), body);
const score = (value, name) => [meter(value, `${name} ${value.toFixed(2)}`), value.toFixed(2)];

/** `found` names the entry. After a search it also has the signals behind its match. */
export function openEntry(found) {
  const body = h(".body"),
    closed = new AbortController();
  const box = dialog("drawer", "Entry", body);
  box.addEventListener("close", () => closed.abort());
  const load = () =>
    Promise.all([about(found, "GET", "provenance"), about(found, "GET", "history")]);
  follow(body, closed.signal, load, ([origin, versions]) => {
    const { entry } = origin;
    const act = ({ label, glyph, run, final }) =>
      button(label, async () => (await run()) && final && box.close(), {
        glyph,
        style: final ? "risky" : "plain",
        "data-id": `do-${glyph}`,
      });
    return [
      h(
        ".about",
        badge(entry.tier),
        heat(entry.heat),
        h("span", words(entry.kind)),
        ["pinned", "validated", "resolved"].map((mark) => entry[mark] && h("span.flag", mark)),
      ),
      h("p.text.content", { dir: "auto" }, entry.content),
      h(".actions", actionsFor(entry).map(act)),
      found.why && section(`Why it matches: ${found.score.toFixed(2)}`, facts(signals(found.why))),
      section("Why it is here", steps(origin.steps), lineage(origin)),
      section("Details", details(entry)),
      Object.keys(entry.metadata).length > 0 &&
        section("Metadata", h("pre.text", JSON.stringify(entry.metadata, null, 2))),
      section(
        "History",
        versions.length > 1 ? history(versions) : h("p.soft", "This is its only version."),
      ),
    ];
  });
}

const signals = (why) =>
  Object.entries(why)
    .filter(([, share]) => Math.abs(share) >= 0.005)
    .sort((a, b) => b[1] - a[1])
    .map(([name, share]) => [capital(words(name)), score(share, name)]);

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

function lineage({
  debates,
  patterns,
  sources,
  supersedes,
  superseded_by,
  retracted,
  published_from,
}) {
  const related = (entries) =>
    entries.length
      ? h(
          "ul.related",
          entries
            .slice(0, 8)
            .map((each) =>
              h(
                "li",
                h(
                  "button.link",
                  { type: "button", onclick: () => openEntry(each) },
                  clip(each.content.split("\n")[0], 110),
                ),
              ),
            ),
        )
      : null;
  const argued = debates.length
    ? h(
        "ul.related",
        debates.map(({ id, topic }) =>
          h("li", h("a", { href: link("debates", { id }) }, clip(topic, 110))),
        ),
      )
    : null;
  return facts([
    ["Debates", argued],
    ["Patterns", related(patterns)],
    ["Same theme", related(sources)],
    ["Supersedes", supersedes],
    ["Superseded by", superseded_by],
    ["Retracted", retracted],
    ["Published from", published_from],
  ]);
}

const details = (entry) =>
  facts([
    ["Key", h("code", entry.key)],
    [
      "Seen by",
      {
        session: `Session ${entry.session}`,
        persistent: `Profile ${entry.profile}`,
        shared: "The whole namespace",
      }[entry.scope],
    ],
    ["Written by", entry.author ?? entry.profile],
    ["Round", entry.round],
    [
      "Tags",
      entry.tags.length
        ? entry.tags.map((tag) => h("a", { href: link("memory", { tag }) }, chip(tag)))
        : null,
    ],
    ["Relevance", score(entry.relevance, "Relevance")],
    ["Importance", score(entry.importance, "Importance")],
    ["Confidence", entry.confidence == null ? null : percent(entry.confidence)],
    ["Read", count(entry.reads, "time")],
    ["Occurred", entry.occurred_at && when(entry.occurred_at)],
    ["Created", when(entry.created_at)],
    ["Expires", entry.expires_at ? when(entry.expires_at) : "Never by the clock"],
  ]);

const history = (versions) =>
  h(
    "ol.timeline.history",
    versions
      .map((each, n) =>
        h(
          "li",
          tone(n === versions.length - 1 ? "accent" : "edge"),
          h("p.text", { dir: "auto" }, clip(each.content, 2000)),
          h(".about", `Version ${n + 1}`, when(each.updated_at)),
        ),
      )
      .reverse(),
  );
