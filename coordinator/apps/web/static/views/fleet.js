// Every namespace of the store, the worst first.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { VERDICTS, bytes, capital, count, number } from "../lib/format.js";
import { chosen, counted, go, link } from "../lib/route.js";
import { follow } from "../ui/live.js";
import { PAGE, empty, heading, pager, searchBox, sentence, tone } from "../ui/widgets.js";
import { usage } from "./overview/limits.js";

// Each column's name in the API, and its heading.
const COLUMNS = {
  name: "Namespace",
  health: "Health",
  entries: "Entries",
  bytes: "Size",
  growth: "Added in a day",
  backlog: "Backlog",
};

function ask() {
  const { sort, ...rest } = chosen("q", "sort", "reverse", "offset");
  return { ...rest, sort: Object.hasOwn(COLUMNS, sort) ? sort : "health" };
}

const load = ({ offset, ...asked }) =>
  get("fleet", { ...asked, offset: counted(offset), limit: PAGE });

function head(name, { sort, reverse }) {
  const sorted = name === sort;
  // Names start from A. All else starts from the worst or the largest.
  const ascending = (name === "name") !== Boolean(reverse);
  const onclick = () => go({ sort: name, reverse: sorted && !reverse && "true", offset: null });
  return h(
    "th",
    { scope: "col", "aria-sort": sorted && (ascending ? "ascending" : "descending") },
    h("button", { type: "button", "data-id": `sort ${name}`, onclick }, COLUMNS[name]),
  );
}

function row({ namespace, verdict, reasons, entries, bytes: size, growth, backlog, quotas }) {
  const href = link("overview", { namespace, profile: null, new: null });
  const figure = (name, value) => h("td.figure", { "data-label": COLUMNS[name] }, value);
  return h(
    "tr",
    { "data-key": namespace },
    h("th", { scope: "row" }, h("a", { href, "data-id": namespace, "data-row": true }, namespace)),
    h(
      "td.state",
      tone(VERDICTS[verdict]),
      h("span.heat", capital(verdict)),
      verdict !== "healthy" && reasons.map((reason) => h("small", sentence(reason))),
    ),
    figure("entries", usage(entries, quotas.max_entries)),
    figure("bytes", usage(size, quotas.max_bytes, bytes)),
    figure("growth", growth ? `+${number(growth)}` : "0"),
    figure("backlog", number(backlog)),
  );
}

function draw({ total, namespaces }, asked) {
  if (!total && asked.q) return empty("search", "No namespace matches", "Try part of its name.");
  if (!total)
    return empty("fleet", "Nothing is stored yet", "A namespace appears with its first entry.");
  const offset = counted(asked.offset);
  const heads = Object.keys(COLUMNS).map((name) => head(name, asked));
  return [
    h(".list-head", h("b.total", count(total, "namespace"))),
    h("table.rows.fleet", h("thead", h("tr", heads)), h("tbody", namespaces.map(row))),
    pager({ offset, shown: namespaces.length, more: offset + PAGE < total, total }),
  ];
}

export function show(page, signal) {
  const body = h(".card.flush");
  page.append(
    heading("Fleet", "Every namespace of the store. Open one to see or change its quotas."),
    searchBox("Find a namespace", signal),
    body,
  );
  follow(body, signal, { ask, load, draw, every: 10000, rest: 3000 });
}
