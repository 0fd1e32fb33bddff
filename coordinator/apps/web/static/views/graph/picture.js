// Draws the boxes of boxes.js. The browser sets the text, so no name can cover another, and the
// lines are then drawn to where the boxes came to lie. On a narrow screen the boxes are stacked.

import { h, svg } from "../../lib/dom.js";
import { clip, number } from "../../lib/format.js";
import { patch } from "../../lib/patch.js";
import { chip, tone } from "../../ui/widgets.js";
import { breakable, colourOf, fileOf, fullName, titleOf } from "./names.js";

const LANES = [0.5, 0.35, 0.65]; // where in the gap between two columns a node's lines run
const ARROW = 5; // pixels

/** A click on a node calls `onRead(id)`, and a double click `onToggle(id)`. */
export function picture({ onRead, onToggle }) {
  const [lines, columns] = [svg("svg", { "aria-hidden": "true" }), h(".lanes")];
  const element = h(
    ".picture",
    { role: "group", "aria-label": "The graph" },
    h("", lines, columns),
  );
  let [boxes, read, open] = [[], null, []];

  const row = (node) =>
    h(
      `button.node${node.id === read ? ".chosen" : ""}`,
      {
        type: "button",
        title: `${node.label} ${node.key}`,
        "data-id": node.id,
        "aria-expanded": String(open.includes(node.id)),
        onclick: (event) => (event.detail === 2 ? onToggle : onRead)(node.id),
        ...tone(colourOf(node.label)),
      },
      h("span.dot"),
      h("span.name", breakable(fullName(node))),
    );

  function draw(box) {
    const { id, nodes, group, owner } = box;
    const undrawn = group ? group.total - group.nodes.length : 0;
    const inFile = ([file, members]) => [
      file && h("small.file", { "data-key": file }, breakable(file)),
      members.map(row),
    ];
    return h(
      `section.box${group ? "" : ".start"}`,
      { "data-key": id, "--order": boxes.indexOf(box) },
      group &&
        h("h3", h("span.owner", clip(owner.name, 60)), titleOf(group), chip(number(group.total))),
      [...Map.groupBy(nodes, fileOf)].map(inFile),
      undrawn > 0 && h("small.file", `and ${number(undrawn)} more, which the panel lists`),
    );
  }

  const drawn = ({ id }) => columns.querySelector(`.box[data-key="${CSS.escape(id)}"]`);
  const middle = (part) => part.getBoundingClientRect().top + part.offsetHeight / 2;
  const ownersRow = ({ home, owner }) =>
    drawn(home).querySelector(`[data-id="${CSS.escape(owner.id)}"]`);

  /** Lower a box to its owner's row, unless the boxes above it have pushed it past that. */
  function lower(box) {
    const drop = middle(ownersRow(box)) - middle(drawn(box).firstChild);
    drawn(box).style.setProperty("--drop", `${Math.max(0, drop)}px`);
  }

  function line(box) {
    const origin = columns.getBoundingClientRect();
    const isIn = box.group.direction === "in";
    const edge = (each, side) => drawn(each).getBoundingClientRect()[side] - origin.left;
    const ends = [
      [edge(box.home, isIn ? "left" : "right"), middle(ownersRow(box)) - origin.top],
      [edge(box, isIn ? "right" : "left"), middle(drawn(box).firstChild) - origin.top],
    ];
    const [[x1, y1], [x2, y2]] = isIn ? ends.reverse() : ends;
    const lane = x1 + (x2 - x1) * LANES[open.indexOf(box.owner.id) % LANES.length];
    const head = `m${-ARROW} ${-ARROW}l${ARROW} ${ARROW}l${-ARROW} ${ARROW}`;
    const d = `M${x1} ${y1}H${lane}V${y2}H${x2 - 1}${head}`;
    return svg(`path.edge${box.owner.id === read ? ".near" : ""}`, { d });
  }

  function connect() {
    const owned = boxes.filter(({ owner }) => owner);
    for (const box of owned) drawn(box).style.removeProperty("--drop");
    owned.forEach(lower); // in order, since each box moves those after it
    patch(lines, owned.map(line));
  }

  function show(wanted, readId, openIds) {
    const before = new Set(boxes.map(({ id }) => id));
    [boxes, read, open] = [wanted, readId, openIds];
    const { scrollTop } = element;
    const byColumn = [...Map.groupBy(boxes, ({ column }) => column)].sort(([a], [b]) => a - b);
    patch(
      columns,
      byColumn.map(([column, own]) => h(".lane", { "data-key": column }, own.map(draw))),
    );
    connect();
    element.scrollTop = scrollTop; // the boxes were higher up for a moment
    const added = boxes.find(({ id }) => !before.has(id));
    if (added === boxes[0]) element.scrollTo(0, 0);
    else if (added) drawn(added).firstChild.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  new ResizeObserver(connect).observe(element);
  return { element, show };
}
