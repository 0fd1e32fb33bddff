// Entries on a plane, where those of like meaning lie together.

import { get, identity, viewer } from "../api.js";
import { legend } from "../charts.js";
import { openEntry } from "../detail.js";
import { fill, h } from "../dom.js";
import { HEATS, TIERS, clip, count, number, sum } from "../format.js";
import { follow } from "../live.js";
import { badge, button, card, empty, heading, segments, tone } from "../widgets.js";

const hue = (cluster) => ({ "--tone": `oklch(0.68 0.15 ${(285 + 137.5 * cluster) % 360})` });
const place = ({ x, y }) => ({ "--x": x, "--y": y });

function atlas({ points, labels, by_meaning }) {
  const plane = h(".plane", {
    role: "img",
    "aria-label": "The map. The list of clusters has the same entries.",
  });
  const tip = h(".tip", { hidden: true }),
    list = h("ul.lines.clusters"),
    key = h("");
  const members = (cluster) => points.filter((point) => point.cluster === cluster);
  const name = (cluster) => labels[cluster] || `Cluster ${cluster + 1}`;
  let colouring = "cluster",
    chosen = null;

  function dot(point) {
    const onpointerenter = () => {
      fill(tip, h("p", clip(point.preview, 160)), badge(point.tier));
      for (const [variable, value] of Object.entries(place(point)))
        tip.style.setProperty(variable, value);
      tip.hidden = false;
    };
    const colour = colouring === "cluster" ? hue(point.cluster) : tone(point[colouring]);
    return h(`span.point${chosen == null || chosen === point.cluster ? "" : ".dim"}`, {
      ...place(point),
      ...colour,
      onpointerenter,
      onpointerleave: () => (tip.hidden = true),
      onclick: () => openEntry(point),
    });
  }

  function caption(_, cluster) {
    const own = members(cluster),
      centre = {
        x: sum(own.map(({ x }) => x)) / own.length,
        y: Math.min(...own.map(({ y }) => y)),
      };
    return h("span.caption", place(centre), name(cluster).split(", ")[0]);
  }

  function group(_, cluster) {
    const open = chosen === cluster,
      onclick = () => ((chosen = open ? null : cluster), draw());
    const member = (point) =>
      h(
        "li",
        h(
          "button",
          {
            type: "button",
            "data-id": identity(point),
            "data-row": true,
            onclick: () => openEntry(point),
          },
          h("span.line", point.preview),
        ),
      );
    return h(
      "li",
      h(
        "button",
        {
          type: "button",
          "aria-expanded": String(open),
          "data-id": `cluster ${cluster}`,
          "data-row": true,
          onclick,
          ...hue(cluster),
        },
        h("span.dot"),
        h("span.line", name(cluster)),
        h("small", number(members(cluster).length)),
      ),
      open && h("ul.lines", members(cluster).map(member)),
    );
  }

  function draw() {
    fill(plane, points.map(dot), labels.map(caption), tip);
    fill(list, labels.map(group));
    fill(
      key,
      colouring !== "cluster" &&
        legend({ tier: TIERS, heat: HEATS.slice(0, 2) }[colouring].map((each) => [each, each])),
    );
  }

  draw();
  const colours = segments(
    "Colour by",
    [
      ["cluster", "Cluster"],
      ["tier", "Tier"],
      ["heat", "Heat"],
    ],
    colouring,
    (value) => ((colouring = value), draw()),
  );
  const title = `${count(points.length, "entry", "entries")} by ${by_meaning ? "meaning" : "shared words"}`;
  return h(".canvas-pair", card(title, colours, plane, key), card("Clusters", null, list));
}

export function show(page, params, signal) {
  const body = h(".stack", h(".card", h("p.quiet", "Laying out the map…")));
  const draw = (data) =>
    data.points.length
      ? atlas(data)
      : h(
          ".card",
          empty(
            "map",
            "Nothing to map yet",
            "Hot and warm entries gather here by what they are about.",
          ),
        );
  // A map that moved with every write could not be read.
  const reload = follow(
    body,
    signal,
    () => get("clusters", { all_profiles: viewer.everyone }),
    draw,
    { onChange: false },
  );
  page.append(
    heading(
      "Map",
      "The newest hot and warm entries. Those that lie together say similar things.",
      button("Redraw", reload, { glyph: "restore" }),
    ),
    body,
  );
}
