// The whole namespace at a glance: tiers, flows, reads, deadlines and health.

import { attempt } from "../actions.js";
import { get, identity, request, viewer } from "../api.js";
import { columns, histogram, legend, split } from "../charts.js";
import { openEntry } from "../detail.js";
import { fill, h } from "../dom.js";
import { add } from "../editor.js";
import { HEATS, TIERS, capital, count, duration, number, percent, span, sum } from "../format.js";
import { follow } from "../live.js";
import { current, link, note } from "../route.js";
import { badge, button, card, heading, meter, segments, tone, when } from "../widgets.js";

const VERDICTS = { healthy: "good", attention: "warn", degraded: "bad" };
const WINDOWS = [
  ["30", "30 min"],
  ["180", "3 h"],
  ["1440", "24 h"],
];
const COLUMNS = 30;
const PARTS = { sqlite: "SQLite", postgres: "Postgres", redis: "Redis" };

export function show(page, params, signal) {
  const body = h(".stack");
  const runCycle = () =>
    attempt(
      () => request("POST", "cycles"),
      ({ cycle, moves }) => `Cycle ${cycle} moved ${count(moves.length, "entry", "entries")}`,
    );
  const action =
    viewer.writes &&
    button("Run a cycle", runCycle, {
      glyph: "restore",
      title: `Advance the profile ${viewer.profile} by one cycle`,
    });
  page.append(
    heading("Overview", `Every profile of the namespace ${viewer.namespace}.`, action),
    body,
  );
  // Without the reports' own times, a quiet namespace is drawn again only once a minute.
  const load = async () => {
    const data = await get("overview");
    return {
      ...data,
      at: Math.floor(new Date(data.at) / 60000),
      processes: data.processes.map(({ at, ...rest }) => rest),
    };
  };
  follow(body, signal, load, draw, { every: 5000, rest: 1000 });
}

const draw = (data) => [
  verdict(data),
  !data.stats.entries && welcome(),
  h(
    ".tiers",
    TIERS.map((tier) => tierCard(tier, data)),
  ),
  h(".pair", flows(data), grid(data.stats)),
  h(".trio", reads(data), expiring(data.expiring), services(data)),
];

const welcome = () =>
  h(
    ".card.verdict",
    h(
      "p",
      h("b", "Start here"),
      h(
        "span.soft",
        "Point an agent at this store, or run ",
        h("code", "continuum add"),
        ". This page follows along.",
      ),
    ),
    viewer.writes && button("Add an entry", add, { glyph: "add", style: "primary" }),
  );

const verdict = ({ health, stats }) =>
  h(
    ".card.verdict",
    tone(VERDICTS[health.verdict]),
    h(
      "p",
      h("span.dot"),
      h("b", capital(health.verdict)),
      h(
        "span.soft",
        health.reason.split("`").map((part, n) => (n % 2 ? h("code", part) : part)),
      ),
    ),
    h(
      ".about",
      h("span", h("b", number(stats.entries)), stats.entries === 1 ? " entry" : " entries"),
      h("span", "cycle ", h("b", number(stats.cycle))),
      h(
        "span",
        { title: `The hot set of the profile ${viewer.profile}` },
        h("b", number(health.hot_tokens)),
        ` of ${number(health.hot_budget)} hot tokens `,
        meter(Math.min(1, health.hot_tokens / health.hot_budget), "Hot tokens", "hot"),
      ),
    ),
  );

function tierCard(tier, { stats, ttls }) {
  const parts = HEATS.map((heat) => [heat, stats.cells[tier][heat]]);
  return h(
    "a.card.tier",
    { href: link("memory", { tier, everyone: "1" }), "data-id": tier, ...tone(tier) },
    h("span.name", capital(tier), h("small", ttls[tier] ? span(ttls[tier]) : "for good")),
    h("b", number(stats.tiers[tier])),
    split(parts, parts.map(([heat, value]) => `${value} ${heat}`).join(", ")),
  );
}

function grid({ cells }) {
  const top = Math.max(1, ...TIERS.flatMap((tier) => Object.values(cells[tier])));
  const cell = (tier, heat) => {
    const value = cells[tier][heat];
    const target = {
      href: link("memory", { tier, heat, everyone: "1" }),
      "data-id": `${tier} ${heat}`,
      "--share": Math.sqrt(value / top),
      ...tone(heat),
    };
    return h("td", value ? h("a", target, number(value)) : h("span", "0"));
  };
  return card(
    "Tiers by heat",
    null,
    h(
      "table.cells",
      h(
        "tr",
        h("td"),
        HEATS.map((heat) => h("th", { scope: "col" }, heat)),
      ),
      TIERS.map((tier) =>
        h(
          "tr",
          h("th", { scope: "row" }, tier),
          HEATS.map((heat) => cell(tier, heat)),
        ),
      ),
    ),
  );
}

function flows(data) {
  const chart = h(".flows"),
    chosen = WINDOWS.find(([value]) => value === current().params.minutes)?.[0] ?? "30";
  const redraw = (minutes) => fill(chart, flowChart(data, Number(minutes)));
  redraw(chosen);
  return card(
    "Flows between tiers",
    segments("Period", WINDOWS, chosen, (minutes) => (note({ minutes }), redraw(minutes))),
    chart,
  );
}

function flowChart({ flows: samples, at }, minutes) {
  const step = minutes / COLUMNS,
    start = at + 1 - minutes,
    totals = new Map();
  const bins = Array.from({ length: COLUMNS }, () => new Map());
  for (const sample of samples) {
    const bin =
      bins[Math.min(COLUMNS - 1, Math.floor((new Date(sample.at) / 60000 - start) / step))];
    for (const [move, value] of Object.entries(bin ? sample.moves : {})) {
      if (!TIERS.includes(move.split(">")[1])) continue;
      for (const tally of [bin, totals]) tally.set(move, (tally.get(move) ?? 0) + value);
    }
  }
  const target = (move) => move.split(">")[1],
    named = (move) => move.replace(">", " → ");
  const moves = [...totals.keys()].sort(
    (a, b) => TIERS.indexOf(target(a)) - TIERS.indexOf(target(b)),
  );
  const clock = (minute) =>
    new Date(minute * 60000).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });
  const stacks = bins.map((bin, n) => ({
    title: [
      clock(start + n * step),
      ...[...bin].map(([move, value]) => `${named(move)}: ${number(value)}`),
    ].join("\n"),
    parts: moves.map((move) => [target(move), bin.get(move) ?? 0]),
  }));
  return [
    columns(
      stacks,
      [clock(start), clock(start + minutes / 2), "now"],
      `${count(sum([...totals.values()]), "move")} between tiers`,
    ),
    moves.length
      ? legend(moves.map((move) => [target(move), named(move), number(totals.get(move))]))
      : h("p.soft", "No entry changed its tier in this period."),
  ];
}

function reads({ processes, buckets }) {
  const results = [...TIERS, "miss"].map((name) => [
    name,
    sum(processes.map((each) => each.reads[name] ?? 0)),
  ]);
  const total = sum(results.map(([, value]) => value)),
    misses = results.at(-1)[1];
  const bounds = [
    ...buckets.map((bound) => `≤ ${duration(bound)}`),
    `> ${duration(buckets.at(-1))}`,
  ];
  const timing = (call) => {
    const counts = bounds.map((_, n) =>
      sum(processes.map((each) => each.latency[call]?.counts[n] ?? 0)),
    );
    const quantile = (share) =>
      sum(counts)
        ? bounds[counts.findIndex((_, n) => sum(counts.slice(0, n + 1)) >= share * sum(counts))]
        : "–";
    return h(
      "tr",
      h("th", { scope: "row" }, call),
      h("td", histogram(counts, bounds)),
      h("td", quantile(0.5)),
      h("td", quantile(0.95)),
    );
  };
  return card(
    "Hit rate and latency",
    null,
    h(
      "p.rate",
      total
        ? [h("b", percent(1 - misses / total)), ` of ${count(total, "get")} hit`]
        : "No running process has made a get yet.",
    ),
    split(results, "Gets by the tier that answered"),
    legend(
      results
        .filter(([, value]) => value)
        .map(([name, value]) => [name, name, percent(value / total)]),
    ),
    h(
      "table.timings",
      h(
        "tr",
        h("td"),
        h("td"),
        h("th", { scope: "col" }, "median"),
        h("th", { scope: "col" }, "95th"),
      ),
      ["get", "write", "search"].map(timing),
    ),
  );
}

function expiring(entries) {
  const row = (entry) =>
    h(
      "li",
      h(
        "button",
        {
          type: "button",
          "data-id": identity(entry),
          "data-row": true,
          onclick: () => openEntry(entry),
        },
        badge(entry.tier),
        h("span.line", entry.content),
        when(entry.expires_at),
      ),
    );
  return card(
    "Expires soon",
    null,
    entries.length ? h("ul.lines", entries.map(row)) : h("p.quiet", "No entry has a deadline."),
  );
}

function services({ stats, workers, processes }) {
  const line = (colour, name, state) =>
    h("li", h("div", tone(colour), h("span.dot"), h("span.line", name), h("small", state)));
  const down = (part) => stats.degraded.includes(part),
    stores = stats.backend.split("+");
  const embedding = down("embedder")
    ? "failing"
    : stats.unembedded
      ? `${number(stats.unembedded)} waiting`
      : "up to date";
  const worker = ({ name, failing, done }) =>
    line(
      failing.length ? "bad" : "good",
      `Worker ${name}`,
      failing.length
        ? `${failing.join(", ")} failing`
        : sum(Object.values(done))
          ? `${number(sum(Object.values(done)))} handled`
          : "running",
    );
  return card(
    "Backends and workers",
    null,
    h(
      "ul.lines",
      stores.map((part) =>
        line(
          down(part) ? "bad" : "good",
          PARTS[part] ?? part,
          down(part) ? "out of reach" : "in reach",
        ),
      ),
      stats.embedder
        ? line(down("embedder") ? "bad" : "good", `Embedder ${stats.embedder}`, embedding)
        : line("forgotten", "No embedder", "keywords only"),
      stats.degraded
        .filter((part) => part !== "embedder" && !stores.includes(part))
        .map((job) => line("bad", `Job ${job}`, "failing")),
      workers.length
        ? workers.map(worker)
        : line("forgotten", "No worker", "this server does the upkeep"),
      processes
        .slice(0, 6)
        .map((each) =>
          line("good", `Process ${each.process}`, `${number(sum(Object.values(each.fast)))} fast`),
        ),
      processes.length > 6 && h("li.soft", `and ${number(processes.length - 6)} more`),
    ),
  );
}
