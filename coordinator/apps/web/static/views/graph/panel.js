// What is known of one node: its properties, its relations a page at a time, and its edits.

import { entryLine } from "../../entries/opening.js";
import { h } from "../../lib/dom.js";
import { clip, count, number } from "../../lib/format.js";
import { memberText } from "../../lib/json.js";
import { go } from "../../lib/route.js";
import { columns } from "../../ui/charts.js";
import { badge, card, chip, facts, notice, pager, said, tone, when } from "../../ui/widgets.js";
import { GUESSED, breakable, colourOf, fileOf, fullName, nameOf, titleOf } from "./names.js";

export const RELATED = 25;
const COLUMNS = 30;
const DAY = 86400000;

export const nodeLine = (node, onPick, { aside = fileOf(node), within = "" } = {}) =>
  h(
    "li",
    { "data-key": node.id },
    h(
      "button",
      {
        type: "button",
        "data-id": `${within} ${node.id}`,
        "data-row": true,
        title: node.key,
        onclick: () => onPick(node.id),
        ...tone(colourOf(node.label)),
      },
      h("span.dot"),
      h(
        "span.where",
        h("span.name", breakable(fullName(node))),
        aside && h("small", breakable(aside)),
      ),
      !(within && aside) && h("small", node.label),
    ),
  );

const title = (text, total) => h("h3", `${text} `, chip(number(total)));

function relation(group, onRead) {
  const { nodes, total, offset } = group;
  const name = nameOf(group);
  const turn = (to) => go({ relation: name, offset: to });
  const more = offset + nodes.length < total;
  return h(
    "section.relation",
    { "data-key": name },
    title(titleOf(group), total),
    group.type === GUESSED &&
      h("p.soft", "These call something of this name, and the call could not be resolved."),
    h(
      "ul.lines",
      nodes.map((node) => nodeLine(node, onRead, { within: name })),
    ),
    pager({ offset, shown: nodes.length, more, total, size: RELATED, turn }),
  );
}

const unresolvedCalls = (names) =>
  h(
    "section.relation",
    { "data-key": "unresolved" },
    title("Unresolved calls", names.length),
    h("p.soft", "It also calls these, which are outside the project or could not be traced."),
    h("p.about", names.map(String).map(chip)),
  );

/** The list of callers can be long, so what may be missing from it is said first. */
function doubt(groups) {
  const guessed = groups.find((group) => group.type === GUESSED);
  if (!guessed) return null;
  const callers = count(guessed.total, "more caller");
  return notice(`It may have ${callers}, whose calls were not resolved. They are listed below.`);
}

function propertyList(properties) {
  const names = Object.keys(properties).filter((name) => name !== "unresolved");
  const shown = (name) =>
    typeof properties[name] === "string" ? properties[name] : memberText(properties, name);
  return facts(names.map((name) => [clip(name, 14), clip(shown(name), 200)]));
}

export function nodePanel({ node, groups }, entries, actions, onRead) {
  const { unresolved } = node.properties;
  const isCallers = ({ type, direction }) =>
    direction === "in" && ["CALLS", GUESSED].includes(type);
  const listed = (some) => some.map((group) => relation(group, onRead));
  const linked = (entry) => entryLine(entry, said("span.line", entry.content));
  return h(
    "section.card.node-panel",
    { "data-key": node.id },
    h(
      "header",
      h("h2.text", clip(fullName(node), 200)),
      node.gone && badge("forgotten", "gone"),
      badge(colourOf(node.label), node.label),
    ),
    h("p.text.soft", h("code", clip(node.key, 200))),
    h(".actions", actions),
    doubt(groups),
    listed(groups.filter(isCallers)),
    propertyList(node.properties),
    listed(groups.filter((group) => !isCallers(group))),
    Array.isArray(unresolved) && unresolvedCalls(unresolved),
    entries.length > 0 &&
      h(
        "section.relation",
        { "data-key": "entries" },
        title("Linked entries", entries.length),
        h("ul.lines", entries.map(linked)),
      ),
  );
}

function editsChart(edits) {
  const timeOf = (edit) => Date.parse(edit.node.at);
  const last = Math.max(...edits.map(timeOf));
  const first = Math.min(last - DAY, ...edits.map(timeOf));
  const byDay = { dateStyle: "medium" };
  const byMinute = { weekday: "short", hour: "2-digit", minute: "2-digit" };
  const date = (time) =>
    new Date(time).toLocaleString([], last - first > 3 * DAY ? byDay : byMinute);
  const step = (last - first) / COLUMNS;
  const columnOf = (edit) => Math.min(COLUMNS - 1, Math.floor((timeOf(edit) - first) / step));
  const bins = Map.groupBy(edits, columnOf);
  const stacks = Array.from({ length: COLUMNS }, (_, n) => ({
    title: `${date(first + n * step)}: ${count(bins.get(n)?.length ?? 0, "edit")}`,
    parts: (bins.get(n) ?? []).map((edit) => [colourOf(edit.node.label), 1]),
  }));
  return columns(stacks, [date(first), date(last)], count(edits.length, "edit"));
}

/** `most` is how many edits were asked for. */
export function editsCard(node, edits, most, onRead) {
  const reader = (target, label) =>
    h("button.link", { type: "button", onclick: () => onRead(target.id) }, label);
  const item = ({ node: edit, modifies }) =>
    h(
      "li",
      { "data-key": edit.id, ...tone(colourOf(edit.label)) },
      h("p", reader(edit, clip(edit.name, 200))),
      h(
        ".about",
        edit.label,
        when(edit.at),
        modifies.slice(0, 6).map((each) => reader(each, chip(each.name))),
        modifies.length > 6 && `and ${number(modifies.length - 6)} more`,
      ),
    );
  return card(
    `Edits of ${clip(fullName(node), 60)} over time`,
    h("small", edits.length === most && "the newest ", count(edits.length, "edit")),
    h(".edits", editsChart(edits), h("ol.timeline", edits.map(item))),
  );
}
