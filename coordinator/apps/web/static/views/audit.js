// The audit trail: who removed, brought in or took out what, and when. It never holds the text.

import { get, viewer } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, moment, words } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { chosen, counted, go, onAddress } from "../lib/route.js";
import { follow } from "../ui/live.js";
import { PAGE, checkbox, empty, heading, pager, searchBox, select } from "../ui/widgets.js";

const ACTIONS = [
  "delete",
  "erase",
  "retract",
  "supersede",
  "restore",
  "record_result",
  "import",
  "export",
  "create_token",
  "revoke_token",
  "configure",
];
const COLUMNS = ["When", "Action", "By", "Profile", "Key or detail"];

const ask = () => chosen("q", "whole_key", "by", "action", "all_namespaces", "offset");
const load = ({ q, offset, ...rest }) =>
  get("audit", { ...rest, key: q, offset: counted(offset), limit: PAGE });
const choose = (changes) => go({ ...changes, offset: null });

function row({ at, namespace, action, by, profile, key, detail }, everywhere) {
  const cell = (column, ...value) => h("td", { "data-label": COLUMNS[column] }, value);
  const where = namespace == null ? "for the whole store" : everywhere && `in ${namespace}`;
  const erased = !key && !detail && action !== "import" && "The key was erased.";
  const notes = [detail, erased, where].map((text) => text && h("small", text));
  return h(
    "tr",
    { "data-key": [at, action, key].join() },
    cell(0, moment(at)),
    cell(1, h("b", capital(words(action)))),
    cell(2, by),
    cell(3, profile),
    cell(4, key && h("code", key), notes),
  );
}

function draw({ events, next_offset }, asked) {
  const offset = counted(asked.offset);
  if (!events.length && !offset) {
    const hint =
      "Deletes, erasures, retractions, imports, exports and changes to tokens are noted here.";
    const isNarrowed = asked.action || asked.q || asked.by;
    return empty("audit", isNarrowed ? "No line matches" : "Nothing to account for", hint);
  }
  const heads = COLUMNS.map((name) => h("th", { scope: "col" }, name));
  const rows = events.map((event) => row(event, asked.all_namespaces));
  return [
    h("table.rows.audit", h("thead", h("tr", heads)), h("tbody", rows)),
    pager({ offset, shown: events.length, more: next_offset != null }),
  ];
}

export function show(page, signal) {
  const [top, choices, body] = [h(""), h(".trail-choices"), h(".card.flush")];
  const searches = h(
    ".trail-searches",
    searchBox("Find a key", signal),
    searchBox("Find a token, user or profile", signal, "by"),
  );

  function drawTop() {
    const asked = ask();
    const flag = (label, name) =>
      checkbox(label, Boolean(asked[name]), (on) => choose({ [name]: on && "true" }));
    const where = asked.all_namespaces ? "the whole store" : viewer.namespace;
    const actions = [["", "Any action"], ...ACTIONS];
    patch(top, heading("Audit trail", `Who did what in ${where}, newest first.`));
    patch(
      choices,
      select("Action", actions, asked.action, (action) => choose({ action })),
      flag("Whole key only", "whole_key"),
      viewer.operator && flag("All namespaces", "all_namespaces"),
    );
  }

  drawTop();
  onAddress(signal, drawTop);
  page.append(top, searches, choices, body);
  follow(body, signal, { ask, load, draw, every: 10000, rest: 1000 });
}
