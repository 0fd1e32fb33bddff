// Entries on a plane, where those of like meaning lie together.

import { entryLine, openEntry } from "../entries/opening.js";
import { get, identity, viewer } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { HEATS, TIERS, clip, entries as counting, number, sum } from "../lib/format.js";
import { current, go } from "../lib/route.js";
import { legend } from "../ui/charts.js";
import { follow } from "../ui/live.js";
import { badge, button, card, choiceOf, empty, heading, notice } from "../ui/widgets.js";
import { said, segments, tone } from "../ui/widgets.js";

const COLOURINGS = [
  ["cluster", "Cluster"],
  ["tier", "Tier"],
  ["heat", "Heat"],
];
const CAPTION = 14; // characters
const WATCHED = 1000; // entries, so that those on the map stay in sight as new ones come
const LEGENDS = { tier: TIERS, heat: HEATS.slice(0, 2) };

const hue = (cluster) => ({ "--tone": `oklch(0.68 0.15 ${(285 + 137.5 * cluster) % 360})` });
const place = ({ x, y }) => ({ "--x": x, "--y": y });

function showTip(event, point) {
  const tip = h(".tip", place(point), said("p", clip(point.preview, 160)), badge(point.tier));
  fill(event.currentTarget.closest(".plane").querySelector(".tips"), tip);
}

const hideTip = (event) => fill(event.currentTarget.closest(".plane").querySelector(".tips"));

function centreOf(points) {
  const [x, y] = ["x", "y"].map((axis) => sum(points.map((point) => point[axis])) / points.length);
  const distance = (point) => Math.hypot(point.x - x, point.y - y);
  return points.toSorted((a, b) => distance(a) - distance(b))[0];
}

/** The map with its entries as they are `now`. Those that have gone leave, and nothing moves. */
function updated(drawn, now) {
  const byName = new Map(now.map((entry) => [identity(entry), entry]));
  const stayed = drawn.points.filter((point) => byName.has(identity(point)));
  const points = stayed.map((point) => ({ ...point, ...byName.get(identity(point)) }));
  const differs = (point) => byName.get(identity(point))?.preview !== point.preview;
  const touched = new Set(drawn.points.filter(differs).map((point) => point.cluster));
  // A label is made of its entries' words, and must not keep those of a text that has gone.
  function label(words, cluster) {
    if (!touched.has(cluster)) return words;
    const texts = points.filter((point) => point.cluster === cluster).map((point) => point.preview);
    const left = texts.join(" ").toLowerCase();
    return words
      .split(", ")
      .filter((word) => left.includes(word))
      .join(", ");
  }
  const mapped = new Set(drawn.points.map(identity));
  const newer = now.findIndex((entry) => mapped.has(identity(entry)));
  const unread = drawn.points.slice(drawn.points.length - drawn.by_words);
  const by_words = unread.filter((point) => stayed.includes(point)).length;
  return { ...drawn, points, by_words, labels: drawn.labels.map(label), newer, all: drawn.points };
}

function atlas(map) {
  const { points, labels, all } = map;
  const colouring = choiceOf("colour", COLOURINGS);
  // Clusters are numbered afresh with each drawing, so the address names one by its central entry.
  const opened = all.find((point) => identity(point) === current().params.cluster)?.cluster;
  const members = (cluster) => points.filter((point) => point.cluster === cluster);
  const name = (cluster) => labels[cluster] || `Cluster ${cluster + 1}`;

  function dot(point) {
    const dim = opened != null && opened !== point.cluster;
    return h(`span.point${dim ? ".dim" : ""}`, {
      "data-key": identity(point),
      ...place(point),
      ...(colouring === "cluster" ? hue(point.cluster) : tone(point[colouring])),
      onpointerenter: (event) => showTip(event, point),
      onpointerleave: hideTip,
      onclick: () => openEntry(point),
    });
  }

  function caption(cluster) {
    const own = members(cluster);
    const x = sum(own.map((point) => point.x)) / own.length;
    const y = Math.min(...own.map((point) => point.y));
    return h("span.caption", place({ x, y }), clip(name(cluster).split(", ")[0], CAPTION));
  }

  function group(cluster) {
    const open = opened === cluster;
    const toggle = {
      type: "button",
      "aria-expanded": String(open),
      "data-id": `cluster ${cluster}`,
      "data-row": true,
      onclick: () =>
        go({ cluster: open ? null : identity(centreOf(members(cluster))) }, { replace: true }),
      ...hue(cluster),
    };
    const member = (point) => entryLine(point, said("span.line", point.preview));
    return h(
      "li",
      h(
        "button",
        toggle,
        h("span.dot"),
        h("span.line", name(cluster)),
        h("small", number(members(cluster).length)),
      ),
      open && h("ul.lines", members(cluster).map(member)),
    );
  }

  const clusters = [...labels.keys()].filter((cluster) => members(cluster).length > 0);
  const plane = h(
    ".plane",
    { role: "img", "aria-label": "The map. The list of clusters has the same entries." },
    points.map(dot),
    clusters.map(caption),
    h(".tips"),
  );
  const key = LEGENDS[colouring] && legend(LEGENDS[colouring].map((each) => [each, each]));
  const recolour = (colour) => go({ colour }, { replace: true });
  const title = `${counting(points.length)} by ${map.by_meaning ? "meaning" : "shared words"}`;
  const apart = "The model cannot read the entries on the right, so shared words group those.";
  const note = map.by_meaning && map.by_words > 0 && h("p.soft", apart);
  return h(
    ".canvas-pair",
    card(title, segments("Colour by", COLOURINGS, colouring, recolour), plane, key, note),
    card("Clusters", null, h("ul.lines.clusters", clusters.map(group))),
  );
}

function draw(map) {
  const waiting =
    map.newer > 0 && notice(`Not on the map until you redraw it: ${counting(map.newer)}.`);
  if (map.points.length) return [atlas(map), waiting];
  const hint = "Hot and warm entries gather here by what they are about.";
  return h(".card", empty("map", "Nothing to map yet", hint));
}

export function show(page, signal) {
  const body = h(".stack");
  const whose = { all_profiles: viewer.everyone };
  let drawn = null;

  // A map that moved with every write could not be read, so it is laid out only on request.
  async function load() {
    const map =
      drawn && updated(drawn, await get("clusters/entries", { ...whose, limit: WATCHED }));
    if (map?.points.length) return map;
    drawn = await get("clusters", whose);
    return updated(drawn, drawn.points);
  }

  function redraw() {
    drawn = null;
    return reload();
  }

  const { reload } = follow(body, signal, { load, draw, rest: 1000 });
  const lead = "The newest hot and warm entries. Those that lie together say similar things.";
  page.append(heading("Map", lead, button("Redraw", redraw, { glyph: "restore" })), body);
}
