// Runs a cycle for the chosen profiles, and tells what it did.

import { entryLink } from "../../entries/opening.js";
import { LONG_DEADLINE, about, changed, get, here, request, viewer } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import {
  capital,
  clip,
  count,
  entries as counting,
  moment,
  number,
  sum,
} from "../../lib/format.js";
import { report } from "../../ui/dialogs.js";
import { badge, button, heat } from "../../ui/widgets.js";

const NAMED = 10;
const MORE_AT_ONCE = 200;
const LAST = "continuum.cycle"; // in the tab's storage. It has keys, and no text of an entry.

/** Without `named` profiles, it is for the viewer's, or for all if the viewer has chosen all. */
export async function runCycles(event, named) {
  if (event.detail > 1) return; // the second click of a double click, after a quick cycle
  const whom = here();
  const results = [];
  let fault = null;
  try {
    const profiles =
      named ?? (viewer.everyone ? (await get("access", whom)).profiles : [whom.profile]);
    for (const profile of profiles) {
      const done = await request("POST", "cycles", { ...whom, profile }, undefined, LONG_DEADLINE);
      results.push({ profile, ...done });
    }
  } catch ({ message, unknown, status }) {
    // A store that fails may do so after the cycle was counted.
    fault = { message, unknown: unknown || status >= 500 };
  }
  const run = { namespace: whom.namespace, at: Date.now(), results, fault };
  keep(run);
  changed();
  showReport(run);
}

function keep(run) {
  try {
    sessionStorage.setItem(LAST, JSON.stringify(run));
  } catch {
    sessionStorage.removeItem(LAST); // it is too large, and an older one must not pass for it
  }
}

/** Opens the report of the last cycle that this tab ran in the namespace, if there is one. */
export function lastReportButton() {
  const run = JSON.parse(sessionStorage.getItem(LAST));
  return run?.namespace === viewer.namespace && button("Last report", () => showReport(run));
}

function showReport({ at, results, fault }) {
  const moved = sum(results.map(({ moves }) => moves.length));
  const failed = fault?.unknown ? "It is unknown whether the cycle ran" : "No cycle ran";
  const busy = results.filter(({ moves, backlog }) => moves.length || backlog);
  const idle = results.filter((result) => !busy.includes(result));
  report(results.length ? `The cycle moved ${counting(moved)}` : failed, [
    h("small", moment(at)),
    fault && h("p.problem", { role: "alert" }, fault.message),
    fault?.unknown && h("p", "The Overview gives the cycle that a profile has reached."),
    busy.map(profileSection),
    idle.length > 0 && idleProfiles(idle),
  ]);
}

function idleProfiles(results) {
  const named = results.slice(0, NAMED).map(({ profile, cycle }) => `${profile} (cycle ${cycle})`);
  const rest =
    results.length > NAMED ? `, and ${count(results.length - NAMED, "more profile")}` : "";
  return h("p.soft", `Nothing was due for ${named.join(", ")}${rest}.`);
}

function profileSection({ profile, cycle, moves, backlog }) {
  const sort = (move) =>
    [move.from_tier, move.to_tier, move.from_heat, move.to_heat, move.reason].join();
  const left = backlog
    ? `${counting(backlog)} still to judge. The server goes on with them in the background.`
    : "Nothing is left to judge.";
  return h(
    "section.stack.cycle",
    h("h3", `Profile ${profile} is at cycle ${number(cycle)}`),
    [...Map.groupBy(moves, sort).values()].map(alike),
    h("p.soft", left),
  );
}

/** Moves that share their way and their reason. */
function alike(moves) {
  const { from_tier, to_tier, from_heat, to_heat, reason } = moves[0];
  const arrow = (from, to) => h("span.about", from, "→", to);
  return h(
    ".moves",
    h(
      "p.about",
      h("b", counting(moves.length)),
      from_heat !== to_heat && arrow(heat(from_heat), heat(to_heat)),
      from_tier !== to_tier && arrow(badge(from_tier), badge(to_tier)),
    ),
    h("p", `${capital(reason)}.`),
    entriesOf(moves),
  );
}

/** A move names its entry by key, which says little, so the text takes the key's place. */
function item(move) {
  const element = h("li", entryLink(move, clip(move.key, 90)));
  const newest = about(move, "GET", "history", undefined, { limit: 1, reverse: true });
  Promise.allSettled([newest]).then(([{ value: versions }]) => {
    if (versions?.length) element.replaceChildren(entryLink(move, clip(versions[0].content, 90)));
    else if (versions) element.replaceChildren(h("span.soft", "An entry that has since gone"));
  });
  return element;
}

/** The first few, and the others on request, since each costs a look-up. */
function entriesOf(moves) {
  const list = h("ul.bullets");
  const more = button("", () => extend(MORE_AT_ONCE), { style: "quiet" });
  function extend(by) {
    const shown = list.children.length;
    list.append(...moves.slice(shown, shown + by).map(item));
    const left = moves.length - list.children.length;
    more.textContent = `Show ${number(Math.min(left, MORE_AT_ONCE))} more`;
    more.hidden = left === 0;
  }
  extend(NAMED);
  return [list, h(".actions", more)];
}
