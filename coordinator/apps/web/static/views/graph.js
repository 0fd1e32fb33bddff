// The graph of code and plans: find a node, expand its neighbours, and see its edits over time.

import { get, identity } from "../api.js";
import { columns, legend } from "../charts.js";
import { openEntry } from "../detail.js";
import { fill, h } from "../dom.js";
import { clip, count, number } from "../format.js";
import { follow } from "../live.js";
import { colourOf, network } from "../network.js";
import { current, note } from "../route.js";
import {
  badge,
  card,
  chip,
  empty,
  facts,
  heading,
  searchBox,
  toast,
  tone,
  when,
} from "../widgets.js";

const NEIGHBOURS = 30,
  COLUMNS = 30,
  DAY = 86400000;
const RELATIONS = new Map(
  Object.entries({
    CONTAINS: ["Contains", "Is in"],
    CALLS: ["Calls", "Called by"],
    IMPORTS: ["Imports", "Imported by"],
    MODIFIES: ["Modifies", "Modified by"],
    PROPOSED: ["Proposed", "Proposed by"],
  }),
);

const nodeLine = (node, onPick, aside) =>
  h(
    "li",
    h(
      "button",
      {
        type: "button",
        "data-id": node.id,
        "data-row": true,
        title: node.key,
        onclick: () => onPick(node.id),
        ...tone(colourOf(node.label)),
      },
      h("span.dot"),
      h("span.line", node.name, aside && h("small", aside)),
      h("small", node.label),
    ),
  );

function nodePanel(node, { nodes, edges, truncated }, entries, onPick) {
  const byId = new Map(nodes.map((each) => [each.id, each]));
  const relation = ({ type, source }) =>
    (RELATIONS.get(type) ?? [`${type} →`, `← ${type}`])[source === node.id ? 0 : 1];
  const other = ({ source, target }) => byId.get(source === node.id ? target : source);
  const plain = Object.entries(node.properties).filter(([, value]) => typeof value !== "object");
  const linked = (entry) =>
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
        h("span.line", entry.content),
      ),
    );
  return [
    h(
      "header",
      h("h2.text", clip(node.name, 200)),
      node.gone && badge("forgotten", "gone"),
      badge(colourOf(node.label), node.label),
    ),
    h("p.text.soft", h("code", clip(node.key, 200))),
    facts(plain.slice(0, 10).map(([name, value]) => [clip(name, 14), clip(String(value), 200)])),
    [...Map.groupBy(edges, relation)].map(([name, group]) => [
      h("h3", name),
      h(
        "ul.lines",
        group.map((edge) => nodeLine(other(edge), onPick)),
      ),
    ]),
    truncated && h("p.soft", `Only ${NEIGHBOURS} of its neighbours are shown.`),
    entries.length > 0 && [
      h("h3", "Linked entries"),
      h("ul.lines", entries.slice(0, 20).map(linked)),
    ],
  ];
}

function editsCard(node, edits, onPick) {
  const times = edits.map((edit) => +new Date(edit.node.at)),
    last = Math.max(...times),
    first = Math.min(last - DAY, ...times);
  const date = (time) =>
    new Date(time).toLocaleString(
      [],
      last - first > 3 * DAY
        ? { dateStyle: "medium" }
        : { weekday: "short", hour: "2-digit", minute: "2-digit" },
    );
  const step = (last - first) / COLUMNS,
    bins = Map.groupBy(edits, (_, n) =>
      Math.min(COLUMNS - 1, Math.floor((times[n] - first) / step)),
    );
  const stacks = Array.from({ length: COLUMNS }, (_, n) => ({
    title: `${date(first + n * step)}: ${count(bins.get(n)?.length ?? 0, "edit")}`,
    parts: (bins.get(n) ?? []).map((edit) => [colourOf(edit.node.label), 1]),
  }));
  const picker = (target, label) =>
    h("button.link", { type: "button", onclick: () => onPick(target.id) }, label);
  const item = ({ node: edit, modifies }) =>
    h(
      "li",
      tone(colourOf(edit.label)),
      h("p", picker(edit, clip(edit.name, 200))),
      h(
        ".about",
        edit.label,
        when(edit.at),
        modifies.slice(0, 6).map((each) => picker(each, chip(each.name))),
        modifies.length > 6 && `and ${number(modifies.length - 6)} more`,
      ),
    );
  return card(
    `Edits of ${clip(node.name, 60)} over time`,
    h("small", count(edits.length, "edit")),
    h(
      ".edits",
      columns(stacks, [date(first), date(last)], count(edits.length, "edit")),
      h("ol.timeline", edits.map(item)),
    ),
  );
}

export function show(page, params, signal) {
  const found = h(""),
    panel = h("section.card.node-panel"),
    key = h(""),
    edits = h(".stack");
  const drawing = network(pick),
    stage = h(
      ".stack",
      { hidden: true },
      h(".canvas-pair", h(".card", drawing.element, key), panel),
      edits,
    );
  let picked = null;

  async function pick(id, afresh = false) {
    picked = id;
    try {
      const calls = [
        get("graph/neighbours", { node: id, limit: NEIGHBOURS }),
        get("graph/history", { node: id }),
        get("graph/entries", { node: id }),
      ];
      const [near, history, entries] = await Promise.all(calls);
      if (signal.aborted || picked !== id) return;
      const [node] = near.nodes;
      note({ node: node.id, q: null });
      [stage.hidden, found.hidden] = [false, true];
      drawing.expand(node.id, near, afresh);
      fill(key, legend(drawing.labels().map((label) => [colourOf(label), label])));
      fill(panel, nodePanel(node, near, entries, pick));
      fill(edits, history.length > 0 && editsCard(node, history, pick));
    } catch (error) {
      toast(error.message, "failed");
    }
  }

  async function load() {
    const { q } = current().params;
    return q ? { matches: await get("graph/find", { q }) } : { stats: await get("graph/stats") };
  }

  function draw({ matches, stats }) {
    if (matches?.length)
      return h(
        ".card",
        h(
          "ul.lines.matches",
          matches.map(({ node }) =>
            nodeLine(node, (id) => pick(id, true), node.key !== node.name && node.key),
          ),
        ),
      );
    if (matches)
      return h(".card", empty("search", "No node matches", "Try part of a name or a path."));
    const labels = Object.entries(stats.nodes);
    if (!labels.length)
      return h(
        ".card",
        empty("graph", "The graph is empty", [
          "Read a repository into it with ",
          h("code", "continuum graph ingest PATH"),
          ".",
        ]),
      );
    const counts = labels.map(([label, value]) =>
      badge(colourOf(label), `${label} ${number(value)}`),
    );
    return h(
      ".card",
      empty(
        "graph",
        "Find a node to start from",
        "Then click any node to add its neighbours.",
        ...counts,
      ),
    );
  }

  const reload = follow(found, signal, load, draw, { rest: 3000 });
  const search = searchBox("Find a function, file or feature", params.q, (q) => {
    note({ q });
    [stage.hidden, found.hidden] = [Boolean(q) || !picked, !q && Boolean(picked)];
    reload();
  });
  page.append(
    heading("Graph", "Code, commits, plans and tasks, and how they are linked."),
    search,
    found,
    stage,
  );
  if (params.node && !params.q) pick(params.node, true);
}
