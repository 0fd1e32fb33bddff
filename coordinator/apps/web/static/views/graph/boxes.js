// Lays a part of the graph out as a tree of boxes in columns. A box lists one relation of an open
// node: to its left what points at the node, and to its right what the node points at.
//
// A node that is related to several open ones is listed beside each, so no line crosses a box.

import { GUESSED, nameOf } from "./names.js";

/** The relations of a node that are edges. */
export const edgesOf = ({ groups }) => groups.filter(({ type }) => type !== GUESSED);

/** Whether a relation has only the edge by which its node came into the box `home`. */
const leadsOnlyBack = ({ type, direction, total, nodes }, home) =>
  total === 1 &&
  nodes[0]?.id === home.owner?.id &&
  type === home.group?.type &&
  direction !== home.group.direction;

/**
 * The boxes for the `opened` nodes, each after the box that its `owner` is in, which is its `home`.
 * A node that no other leads to has a box of its own. So does `read`, if it is in no other.
 */
export function boxesOf(opened, read, hide) {
  const boxes = [];
  const homes = new Map();

  function add(box) {
    boxes.push(box);
    for (const { id } of box.nodes) if (!homes.has(id)) homes.set(id, box);
  }

  function homeOf(node) {
    if (!homes.has(node.id)) add({ id: node.id, column: 0, nodes: [node] });
    return homes.get(node.id);
  }

  const waiting = [...opened];
  while (waiting.length) {
    const reached = waiting.findIndex(({ node }) => homes.has(node.id));
    const [relations] = waiting.splice(Math.max(0, reached), 1);
    const [owner, home] = [relations.node, homeOf(relations.node)];
    for (const group of edgesOf(relations)) {
      const nodes = group.nodes.filter(({ label }) => !hide.includes(label));
      if (!nodes.length || hide.includes(group.type) || leadsOnlyBack(group, home)) continue;
      const column = home.column + (group.direction === "in" ? -1 : 1);
      add({ id: `${owner.id} ${nameOf(group)}`, column, nodes, group, owner, home });
    }
  }
  homeOf(read);
  return boxes;
}
