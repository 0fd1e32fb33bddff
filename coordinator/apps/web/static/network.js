// Draws nodes and edges, and lets them settle as if joined by springs.

import { fill, h, svg } from "./dom.js";
import { clip } from "./format.js";
import { iconButton, tone } from "./widgets.js";

const COLOURS = {
  File: "glacial",
  Module: "soft",
  Type: "medium",
  Function: "slow",
  Commit: "fast",
  Patch: "warm",
  Feature: "mound",
  Goal: "good",
  Task: "hot",
  Plan: "accent",
};
const LENGTH = 150,
  STEPS = 160;

export const colourOf = (label) => (Object.hasOwn(COLOURS, label) ? COLOURS[label] : "forgotten");

function settle(nodes, edges) {
  for (let step = 0; step < STEPS; step++) {
    const push = new Map(nodes.map((node) => [node, [-0.04 * node.x, -0.06 * node.y]]));
    const apart = (a, b, force) => {
      const dx = a.x - b.x,
        dy = a.y - b.y,
        distance = Math.hypot(dx, dy) || 1,
        share = force(distance) / distance;
      const [onA, onB] = [push.get(a), push.get(b)];
      [onA[0], onA[1], onB[0], onB[1]] = [
        onA[0] + dx * share,
        onA[1] + dy * share,
        onB[0] - dx * share,
        onB[1] - dy * share,
      ];
    };
    nodes.forEach((a, n) =>
      nodes
        .slice(0, n)
        .forEach((b) => apart(a, b, (distance) => (6 * LENGTH ** 2) / distance ** 2)),
    );
    for (const { from, to } of edges) apart(from, to, (distance) => 0.25 * (LENGTH - distance));
    const most = 30 * (1 - step / STEPS);
    for (const [node, [dx, dy]] of push) {
      const damping = node.held ? 0 : Math.min(0.5, most / (Math.hypot(dx, dy) || 1));
      node.x += dx * damping;
      node.y += dy * damping;
    }
  }
}

/** `onPick(id)` is called for a node that is clicked. Nodes and the background can be dragged. */
export function network(onPick) {
  const nodes = new Map(),
    edges = new Map(),
    layer = svg("g");
  const arrow = svg(
    "marker",
    {
      id: "arrow",
      viewBox: "0 0 8 8",
      refX: 19,
      refY: 4,
      markerWidth: 9,
      markerHeight: 9,
      markerUnits: "userSpaceOnUse",
      orient: "auto",
    },
    svg("path", { d: "M0 0.5L8 4L0 7.5z" }),
  );
  const canvas = svg(
    "svg",
    { role: "img", "aria-label": "The graph. The panel beside it lists the same nodes." },
    svg("defs", arrow),
    layer,
  );
  let chosen = null,
    view = { x: 0, y: 0, width: 600, height: 400 },
    drag = null;

  function frame() {
    canvas.setAttribute(
      "viewBox",
      [view.x - view.width / 2, view.y - view.height / 2, view.width, view.height].join(" "),
    );
    // Names shrink more slowly than the drawing, so that they stay readable.
    canvas.style.setProperty("--magnify", Math.min(1.7, 1 / canvas.getScreenCTM().a));
  }
  const zoom = (by) => (
    (view = { ...view, width: view.width * by, height: view.height * by }),
    frame()
  );

  function fit() {
    const [xs, ys] = ["x", "y"].map((axis) => [...nodes.values()].map((node) => node[axis]));
    const [left, right, top, bottom] = [
      Math.min(...xs),
      Math.max(...xs),
      Math.min(...ys),
      Math.max(...ys),
    ];
    view = {
      x: (left + right) / 2,
      y: (top + bottom) / 2 + 8,
      width: Math.max(canvas.clientWidth / 1.2, right - left + 170),
      height: Math.max(canvas.clientHeight / 1.2, bottom - top + 90),
    };
    frame();
  }

  function draw() {
    const line = ({ from, to, type }) => {
      const near = from.id === chosen || to.id === chosen;
      return svg(
        `line${near ? ".near" : ""}`,
        { x1: from.x, y1: from.y, x2: to.x, y2: to.y, "marker-end": "url(#arrow)" },
        svg("title", type),
      );
    };
    const circle = (node) =>
      svg(
        `g.node${node.id === chosen ? ".chosen" : ""}`,
        {
          transform: `translate(${node.x} ${node.y})`,
          "data-node": node.id,
          ...tone(colourOf(node.label)),
        },
        svg("title", `${node.label} ${node.key}`),
        svg("circle", { r: 9 }),
        svg("text", { y: 12, dy: "1.1em" }, clip(node.name, 24)),
      );
    fill(layer, [...edges.values()].map(line), [...nodes.values()].map(circle));
  }

  canvas.addEventListener("pointerdown", (event) => {
    drag = {
      node: nodes.get(event.target.closest("[data-node]")?.dataset.node),
      x: event.clientX,
      y: event.clientY,
      moved: false,
    };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!drag || (!drag.moved && Math.hypot(event.clientX - drag.x, event.clientY - drag.y) < 5))
      return;
    const scale = canvas.getScreenCTM().a,
      dx = (event.clientX - drag.x) / scale,
      dy = (event.clientY - drag.y) / scale;
    Object.assign(drag, { x: event.clientX, y: event.clientY, moved: true });
    if (drag.node)
      Object.assign(drag.node, { x: drag.node.x + dx, y: drag.node.y + dy, held: true });
    else Object.assign(view, { x: view.x - dx, y: view.y - dy });
    (drag.node ? draw : frame)();
  });
  canvas.addEventListener("pointerup", () => drag?.node && !drag.moved && onPick(drag.node.id));
  canvas.addEventListener("lostpointercapture", () => (drag = null));

  /** Add a node's neighbourhood, and choose that node. With `afresh`, drop what was there. */
  function expand(id, subgraph, afresh) {
    if (afresh) [nodes, edges].forEach((each) => each.clear());
    const { x, y } = nodes.get(id) ?? { x: 0, y: 0 };
    subgraph.nodes
      .filter((node) => !nodes.has(node.id))
      .forEach((node, n, added) => {
        const angle = (2 * Math.PI * n) / added.length + nodes.size / 100,
          reach = node.id === id ? 0 : LENGTH * (1 + (n % 2) / 3);
        nodes.set(node.id, {
          ...node,
          x: x + reach * Math.cos(angle),
          y: y + reach * Math.sin(angle),
        });
      });
    for (const { source, type, target } of subgraph.edges) {
      if (source !== target)
        edges.set(`${source} ${type} ${target}`, {
          from: nodes.get(source),
          to: nodes.get(target),
          type,
        });
    }
    chosen = id;
    settle([...nodes.values()], [...edges.values()]);
    draw();
    fit();
  }

  const controls = h(
    ".zoom",
    iconButton("add", "Zoom in", () => zoom(0.75)),
    iconButton("less", "Zoom out", () => zoom(1 / 0.75)),
    iconButton("fit", "Fit", fit),
  );
  return {
    element: h(".network", canvas, controls),
    expand,
    labels: () => [...new Set([...nodes.values()].map((node) => node.label))],
  };
}
