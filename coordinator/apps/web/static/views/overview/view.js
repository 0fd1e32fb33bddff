// The whole namespace at a glance: health, tiers, flows, reads, deadlines and quotas.

import { add } from "../../entries/editor.js";
import { entryLine } from "../../entries/opening.js";
import { get, viewer } from "../../lib/api.js";
import { command } from "../../lib/commands.js";
import { connection } from "../../lib/connection.js";
import { h } from "../../lib/dom.js";
import { HEATS, TIERS, VERDICTS, capital, clip, count, number, span } from "../../lib/format.js";
import { patch } from "../../lib/patch.js";
import { link } from "../../lib/route.js";
import { split } from "../../ui/charts.js";
import { follow } from "../../ui/live.js";
import { badge, button, card, heading, meter, said, sentence } from "../../ui/widgets.js";
import { tone, when } from "../../ui/widgets.js";
import { lastReportButton, runCycles } from "./cycle.js";
import { flowsCard } from "./flows.js";
import { limitsCard } from "./limits.js";
import { readsCard, servicesCard } from "./running.js";

const UNKNOWN = {
  verdict: "unknown",
  reasons: ["These are the last figures that the server gave."],
  crowded: [],
};

async function load() {
  const [overview, settings] = await Promise.all([get("overview"), get("settings")]);
  return { ...overview, settings };
}

const cycleButton = (whose, named, rest) =>
  button(whose ? `Run a cycle for ${whose}` : "Run a cycle", (event) => runCycles(event, named), {
    glyph: "restore",
    ...rest,
  });

/** The profiles that the verdict advises a cycle for, unless the view's own button has them all. */
function advised({ crowded }) {
  const covered = viewer.everyone || crowded.every((name) => name === viewer.profile);
  return covered || !viewer.writes ? [] : crowded;
}

export function show(page, signal) {
  const [top, body] = [h(""), h(".stack")];

  /** Beside the verdict's button for another profile, this one says whose it is. */
  function drawTop(isNamed) {
    const whose = viewer.everyone ? "every profile" : `the profile ${viewer.profile}`;
    const rest = { title: `Advance ${whose} by one cycle`, "data-id": "cycle" };
    const action = viewer.writes && cycleButton(isNamed && clip(viewer.profile, 14), null, rest);
    const lead = `Every profile of the namespace ${viewer.namespace}.`;
    patch(top, heading("Overview", lead, lastReportButton(), action));
  }

  function drawAll(data, _, stale) {
    drawTop(advised(data.health).length > 0);
    return draw(data, stale);
  }

  drawTop(false);
  page.append(top, body);
  follow(body, signal, { load, draw: drawAll, every: 5000, rest: 1000 });
}

function draw(data, stale) {
  const outdated = stale || connection.trouble;
  const tiers = TIERS.map((tier) => tierCard(tier, data));
  const figures = [
    h(".tiers", tiers),
    h(".pair", flowsCard(data), grid(data.stats)),
    h(".trio", readsCard(data), expiring(data.expiring), servicesCard(data)),
    limitsCard(data.settings),
  ];
  return [
    verdict(outdated ? UNKNOWN : data.health, data),
    !data.stats.entries && welcome(),
    h(`.stack${outdated ? ".outdated" : ""}`, figures),
  ];
}

const welcome = () =>
  h(
    ".card.welcome",
    { "data-key": "welcome" },
    h(
      "p",
      h("b", "Start here"),
      h(
        "span.soft",
        sentence(
          `Point an agent at this store, or run \`${command("add")}\`. This page follows along. ` +
            "For sample data, run `continuum demo --keep`.",
        ),
      ),
    ),
    viewer.writes && button("Add an entry", add, { glyph: "add", style: "primary" }),
  );

/** The entries behind a count. The counts are of every profile, and include the archive. */
const listOf = (filters) => link("memory", { heat: "all", ...filters, everyone: "1" });

function verdict(judged, { health, stats }) {
  const { hot_tokens, hot_budget, hot_profile } = health;
  const bank = link("prompt", { profile: hot_profile, everyone: null });
  const reasons = judged.reasons.map((reason) => h("span.soft", sentence(reason)));
  const crowded = advised(judged);
  const whose = crowded.length === 1 ? clip(crowded[0], 14) : count(crowded.length, "profile");
  const remedy =
    crowded.length > 0 && h(".actions", cycleButton(whose, crowded, { style: "primary" }));
  const isBrief = reasons.length === 1 && !remedy;
  return h(
    ".card.verdict",
    { "data-key": "verdict", ...tone(VERDICTS[judged.verdict] ?? "forgotten") },
    h("p", h("span.dot"), h("b", capital(judged.verdict)), isBrief && reasons),
    !isBrief && h(".reasons", reasons, remedy),
    h(
      ".about",
      h("span", h("b", number(stats.entries)), stats.entries === 1 ? " entry" : " entries"),
      !viewer.everyone &&
        h(
          "span",
          { title: `Of the profile ${viewer.profile}` },
          "cycle ",
          h("b", number(stats.cycle)),
        ),
      h(
        "span",
        { title: "The fullest hot set" },
        h("b", number(hot_tokens)),
        ` of ${number(hot_budget)} hot tokens in `,
        h("a", { href: bank }, hot_profile),
        meter(hot_tokens / hot_budget, "Hot tokens", "hot"),
      ),
    ),
  );
}

function tierCard(tier, { stats, ttls }) {
  const parts = HEATS.map((heat) => [heat, stats.cells[tier][heat]]);
  return h(
    "a.card.tier",
    { href: listOf({ tier }), "data-id": tier, ...tone(tier) },
    h("span.name", capital(tier), h("small", ttls[tier] ? span(ttls[tier]) : "for good")),
    h("b", number(stats.tiers[tier])),
    split(parts, parts.map(([heat, value]) => `${value} ${heat}`).join(", ")),
  );
}

function grid({ cells }) {
  const top = Math.max(1, ...TIERS.flatMap((tier) => Object.values(cells[tier])));
  function cell(tier, heat) {
    const value = cells[tier][heat];
    const target = {
      href: listOf({ tier, heat }),
      "data-id": `${tier} ${heat}`,
      "--share": Math.sqrt(value / top),
      ...tone(heat),
    };
    return h("td", value ? h("a", target, number(value)) : h("span", "0"));
  }
  const heads = HEATS.map((heat) => h("th", { scope: "col" }, heat));
  const row = (tier) =>
    h(
      "tr",
      h("th", { scope: "row" }, tier),
      HEATS.map((heat) => cell(tier, heat)),
    );
  return card("Tiers by heat", null, h("table.cells", h("tr", h("td"), heads), TIERS.map(row)));
}

function expiring(entries) {
  const row = (entry) =>
    entryLine(entry, badge(entry.tier), said("span.line", entry.content), when(entry.expires_at));
  const body = entries.length
    ? h("ul.lines", entries.map(row))
    : h("p.quiet", "No entry is due to be deleted.");
  return card("Expires soon", null, body);
}
