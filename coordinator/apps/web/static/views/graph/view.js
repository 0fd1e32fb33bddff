// The graph of code and plans. The address holds the `node` that is read, the nodes that are
// `open`, which are drawn with their neighbours, and the labels and edge types to `hide`.

import { get } from "../../lib/api.js";
import { command } from "../../lib/commands.js";
import { h } from "../../lib/dom.js";
import { number } from "../../lib/format.js";
import { patch } from "../../lib/patch.js";
import { chosen, counted, go, onAddress } from "../../lib/route.js";
import { follow } from "../../ui/live.js";
import { badge, button, empty, heading, searchBox, tone } from "../../ui/widgets.js";
import { boxesOf, edgesOf } from "./boxes.js";
import { colourOf, nameOf } from "./names.js";
import { RELATED, editsCard, nodeLine, nodePanel } from "./panel.js";
import { picture } from "./picture.js";

const MATCHES = 50;
const DRAWN = 100; // nodes of one relation
const EDITS = 100;
const NONE = "none";
const FIRST_PAGE = { relation: null, offset: null };

const step = (changes) => go(changes, { state: { stepped: true } });
const hidden = () => chosen("hide").hide?.split(",") ?? [];
const toggled = (list, item) =>
  list.includes(item) ? list.filter((each) => each !== item) : [...list, item];

function startAt(id) {
  step({ ...FIRST_PAGE, q: null, node: id, open: id });
  scrollTo(0, 0);
}

async function search({ q }) {
  if (q) return { matches: await get("graph/find", { q, limit: MATCHES }) };
  return { stats: await get("graph/stats") };
}

function found({ matches, stats }) {
  if (matches?.length) {
    const line = ({ node }) =>
      nodeLine(node, startAt, { aside: node.key !== node.name && node.key });
    const more =
      matches.length === MATCHES && `These are the best ${MATCHES}. Type more to narrow them.`;
    return [h("ul.lines.matches", matches.map(line)), more && h("p.quiet", more)];
  }
  if (matches)
    return empty(
      "search",
      "No node matches",
      "Try part of a name or a path, or the start of a commit's hash.",
    );
  const labels = Object.entries(stats.nodes);
  if (!labels.length) {
    const hint = ["Read a repository into it with ", h("code", command("graph ingest PATH")), "."];
    return empty("graph", "The graph is empty", hint);
  }
  const counts = labels.map(([label, total]) =>
    badge(colourOf(label), `${label} ${number(total)}`),
  );
  const hint = "Then click a node to read it, and double-click it to add its neighbours.";
  return empty("graph", "Find a node to start from", hint, ...counts);
}

const relations = (node, page = {}) => get("graph/relations", { node, limit: DRAWN, ...page });

async function explore({ node, open, relation, offset }) {
  if (!node) return null;
  const [direction, type] = relation?.split(":") ?? [];
  const openIds = (open ?? NONE).split(",").filter((id) => id !== NONE);
  // A node that has left the graph is simply no longer drawn.
  const ifThere = (id) =>
    relations(id).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
  const asked = relations(node);
  const [own, turned, edits, entries, ...opened] = await Promise.all([
    asked,
    relation && relations(node, { type, direction, offset: counted(offset), limit: RELATED }),
    get("graph/history", { node, limit: EDITS }),
    get("graph/entries", { node }),
    ...(open ? openIds.map((id) => (id === node ? asked : ifThere(id))) : [asked]),
  ]);
  const paged = (group) =>
    (nameOf(group) === relation && turned.groups[0]) || {
      ...group,
      nodes: group.nodes.slice(0, RELATED),
    };
  const shown = { ...own, groups: own.groups.map(paged) };
  return { shown, opened: opened.filter(Boolean), edits, entries };
}

function filters(opened) {
  const groups = opened.flatMap(edgesOf);
  const hide = hidden();
  const toggle = (name, colour) =>
    h(
      "button.toggle",
      {
        type: "button",
        "data-id": `show ${name}`,
        "aria-pressed": String(!hide.includes(name)),
        title: `Show or hide ${name}`,
        onclick: () => step({ hide: toggled(hide, name).join() }),
        ...(colour && tone(colour)),
      },
      colour && h("span.dot"),
      name,
    );
  const labels = [...new Set(groups.flatMap(({ nodes }) => nodes.map(({ label }) => label)))];
  const types = [...new Set(groups.map(({ type }) => type))];
  return h(
    ".toggles",
    { role: "group", "aria-label": "What is drawn" },
    labels.sort().map((label) => toggle(label, colourOf(label))),
    types.sort().map((type) => toggle(type)),
  );
}

export function show(page, signal) {
  const [results, panel, below, key] = [h(".card"), h(".stack"), h(".stack"), h(".stack")];
  let open = []; // the ids of the nodes that are drawn open

  const read = (id) => step({ ...FIRST_PAGE, node: id, open: open.join() || NONE });
  const toggle = (id) => step({ node: id, open: toggled(open, id).join() || NONE });
  const drawing = picture({ onRead: read, onToggle: toggle });
  const stage = h(
    ".stack",
    h(".canvas-pair", h(".card.stack", drawing.element, key), panel),
    below,
  );

  function readFromBelow(id) {
    read(id);
    panel.scrollIntoView({ block: "nearest" });
  }

  function actions({ id }) {
    const isOpen = open.includes(id);
    return [
      button("Back", () => history.back(), { glyph: "back", disabled: !history.state?.stepped }),
      button(isOpen ? "Collapse" : "Expand", () => toggle(id), { "data-id": "expand" }),
      open.some((other) => other !== id) && button("Only this", () => startAt(id)),
    ];
  }

  function draw(explored) {
    if (!explored) return null;
    const { shown, opened, edits, entries } = explored;
    open = opened.map(({ node }) => node.id);
    if (!stage.hidden) drawing.show(boxesOf(opened, shown.node, hidden()), shown.node.id, open);
    patch(key, filters(opened));
    patch(below, edits.length > 0 && editsCard(shown.node, edits, EDITS, readFromBelow));
    return nodePanel(shown, entries, actions(shown.node), read);
  }

  function arrange() {
    const { q, node } = chosen("q", "node");
    stage.hidden = Boolean(q) || !node;
    results.hidden = !stage.hidden;
  }

  page.append(
    heading("Graph", "Code, commits, plans and tasks, and how they are linked."),
    searchBox("Find a function, file, feature or commit", signal),
    results,
    stage,
  );
  arrange();
  onAddress(signal, arrange);
  follow(results, signal, { ask: () => chosen("q"), load: search, draw: found, rest: 3000 });
  const ask = () => chosen("node", "open", "relation", "offset");
  follow(panel, signal, { ask, load: explore, draw, rest: 3000 });
}
