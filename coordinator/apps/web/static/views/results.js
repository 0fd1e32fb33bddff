// How decisions turned out: recording a result, and each agent's track record.

import { about } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clip, number, percent } from "../lib/format.js";
import { field, openForm, textArea } from "../ui/forms.js";
import { card, said, select } from "../ui/widgets.js";

const TURNOUTS = [
  ["worked", "It worked"],
  ["failed", "It failed"],
];
const COLUMNS = ["Agent", "Debates", "Votes right", "Dissent right", "Critiques right", "Calibration"];

export const turnoutOf = ({ worked }) => (worked ? "worked" : "failed");

/** `entry` names the debate in a call. */
export function recordResult({ conclusion, result }, entry) {
  const before = { turnout: result ? turnoutOf(result) : "worked", note: result?.note ?? "" };
  async function save(touched) {
    const { turnout, note } = { ...before, ...touched };
    const body = turnout === "unknown" ? { worked: null } : { worked: turnout === "worked", note };
    await about(entry, "PUT", "debate-results", body);
    return turnout === "unknown" ? "Taken back" : "Recorded";
  }
  const options = result ? [...TURNOUTS, ["unknown", "It is not known yet"]] : TURNOUTS;
  const rows = [
    said("blockquote.text", clip(conclusion, 300)),
    h("p", "A decision that worked is validated. One that failed leaves the mound."),
    field("Result", select("Result", options, before.turnout, null, { name: "turnout" })),
    field("What happened", textArea("note", before.note), "optional"),
  ];
  openForm({ title: "How did it turn out?", verb: "Record", rows, save });
}

const tally = ({ right, of }) => `${number(right)} of ${number(of)}`;

function calibrated(calibration) {
  if (!calibration) return h("span.soft", "none stated");
  const { confidence, right, count, brier } = calibration;
  const summary = `${percent(confidence)} sure, right in ${tally({ right, of: count })}`;
  return [summary, h("small", `Brier score ${brier.toFixed(2)}`)];
}

function row({ agent, debates, votes, dissents, critiques, calibration }) {
  const cells = [number(debates), ...[votes, dissents, critiques].map(tally), calibrated(calibration)];
  return h(
    "tr",
    { "data-key": agent },
    h("th", { scope: "row", dir: "auto" }, agent),
    cells.map((cell, n) => h("td", { "data-label": COLUMNS[n + 1] }, cell)),
  );
}

/** Nothing, until some vote or critique can be judged. */
export function trackRecords(records, topic) {
  if (!records.some(({ votes, critiques }) => votes.of + critiques.of > 0)) return null;
  const heads = COLUMNS.map((name) => h("th", { scope: "col" }, name));
  return card(
    "Track records",
    h("small", topic ? "On this topic" : "On all topics"),
    h("table.rows.records", h("thead", h("tr", heads)), h("tbody", records.map(row))),
  );
}
