// Committed debates: their reasons, votes and results, and whether they still stand.

import { NO_ENTRY, entryLine } from "../entries/opening.js";
import { takings } from "../entries/removal.js";
import { retract, supersede } from "../entries/retiring.js";
import { about, get, viewer } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { HEATS, capital, clip, count, percent, words } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { chosen, counted, go, link, linkHere, onAddress } from "../lib/route.js";
import { confirm } from "../ui/dialogs.js";
import { follow } from "../ui/live.js";
import { PAGE, attempt, badge, button, card, empty, heading, heat } from "../ui/widgets.js";
import { linkButton, meter, pager, said, searchBox, tone, when } from "../ui/widgets.js";
import { recordResult, trackRecords, turnoutOf } from "./results.js";

const STRENGTHS = {
  unanimous: "good",
  strong: "good",
  majority: "cold",
  split: "warn",
  unvoted: "forgotten",
};
const MOST_ENTRIES = 1000;
const RUNNING = 20;

const byId = (id) => ({ key: id, scope: "shared", namespace: viewer.namespace });
const stands = (debate) => debate.standing === "standing";

/** The entry that stands for a debate: what is done to it is done to all of the debate. */
const verdictOf = ({ id, topic, conclusion }) => ({
  ...byId(`debate:${id}:decision`),
  content: `${topic}\n${conclusion}`,
});

const find = (topic, limit, offset = 0) =>
  get("debates", { topic, limit, offset, archived: true, touch: false });

/** A debate that has concluded has details. Until then it has only turns. */
async function loadOne(id) {
  const ask = (route) => about(byId(id), "GET", route);
  const [{ value: details, reason: missing }] = await Promise.allSettled([ask("debate-details")]);
  if (details) return details;
  if (missing.status !== 404) throw missing;
  try {
    return { running: await ask("running-debates") };
  } catch (error) {
    if (error.status === 409) return ask("debate-details"); // it has just concluded
    throw error.status === 404 ? missing : error;
  }
}

async function load({ id, q, offset }) {
  if (!id) {
    const isFirst = !counted(offset);
    const [debates, records, ongoing] = await Promise.all([
      find(q, PAGE + 1, counted(offset)),
      isFirst ? get("track-records", { topic: q }) : [],
      isFirst ? get("running-debates", { topic: q, limit: RUNNING + 1 }) : [],
    ]);
    return { debates, records, ongoing };
  }
  const own = { scope: "shared", prefix: `debate:${id}:`, heat: HEATS, limit: MOST_ENTRIES };
  const [details, { entries }] = await Promise.all([loadOne(id), get("memory", own)]);
  return { ...details, entries: entries.filter((entry) => entry.metadata.debate === id) };
}

/** The address of the present page, with a shared entry open over it. */
const entryAt = (key) => linkHere({ ...NO_ENTRY, entry: key, entry_scope: "shared" });

const debateLink = (id, text = id) => h("a", { href: link("debates", { id }), dir: "auto" }, text);

function ending({ standing, reason, superseded_by, successor }) {
  const heir = superseded_by
    ? [" by the debate ", debateLink(superseded_by)]
    : successor && [" by ", h("a", { href: entryAt(successor) }, "another entry")];
  const what = standing === "deleted" ? "Its conclusion was deleted" : capital(standing);
  return h("p.notice", h("b", what), heir, reason ? [": ", h("bdi", reason)] : ".");
}

function votes({ participants, agreed, dissents }) {
  function vote(name) {
    if (agreed.includes(name)) return ["good", "agreed"];
    const dissented = dissents.some(({ agent }) => agent === name);
    return dissented ? ["bad", "dissented"] : ["forgotten", "abstained"];
  }
  const item = (name) => {
    const [colour, stance] = vote(name);
    return h("li", tone(colour), h("b", name), stance);
  };
  return h("ul.legend", { "aria-label": "Votes" }, participants.map(item));
}

function reliedOn(keys) {
  const item = (key, n) => [n > 0 && ", ", h("a", { href: entryAt(key) }, key)];
  return h("p.text.soft", "Relied on ", keys.map(item));
}

/** In a list, long texts are cut, and the topic leads to the `whole` debate. */
function debateCard(debate, whole = false) {
  const { id, topic, conclusion, dissents, overrules, rationale, result } = debate;
  const cut = (text, most) => (whole ? text : clip(text, most));
  const whose = result?.outdated ? "earlier text " : "";
  const labelled = (label, text) => h("p.text", h("b", `${label}: `), h("bdi", cut(text, 600)));
  const dissent = ({ agent, reasons }) =>
    reasons.length > 0 &&
    h("blockquote.text", h("b", `${agent}: `), h("bdi", cut(reasons.join(" · "), 600)));
  const opener = { href: link("debates", { id }), "data-id": id, "data-row": true };
  return h(
    `article.card.debate${stands(debate) ? "" : ".fallen"}`,
    { "data-key": id },
    h(
      "header",
      said("h2.text", whole ? topic : h("a", opener, clip(topic, 300))),
      result && badge(result.worked ? "good" : "bad", whose + turnoutOf(result)),
      stands(debate)
        ? badge(STRENGTHS[debate.strength], debate.strength)
        : badge("bad", debate.standing),
    ),
    !stands(debate) && ending(debate),
    said("p.text.conclusion", cut(conclusion, 1500)),
    rationale && labelled(debate.edited ? "Why the earlier text" : "Why", rationale),
    result?.note && labelled(result.outdated ? "Earlier text's result" : "Result", result.note),
    whole && debate.relied_on.length > 0 && reliedOn(debate.relied_on),
    debate.edited && h("p.soft", "It was edited. These votes were cast on the earlier text."),
    votes(debate),
    dissents.map(dissent),
    overrules.map((earlier) => h("p.soft", "Supersedes the debate ", debateLink(earlier))),
    h(
      "footer.about",
      h("span", meter(debate.confidence, "Confidence"), ` ${percent(debate.confidence)} confident`),
      stands(debate) && debate.validated && h("span.flag", "validated"),
      debate.rounds > 0 && h("span", count(debate.rounds, "round")),
      when(debate.committed_at),
    ),
  );
}

/** `aside` ends its footer. In a list, the topic leads to the `whole` debate. */
function runningCard({ id, topic, round }, turns, aside, whole = false) {
  const opener = { href: link("debates", { id }), "data-id": id, "data-row": true };
  return h(
    "article.card.debate",
    { "data-key": id },
    h(
      "header",
      said("h2.text", whole ? topic : h("a", opener, clip(topic, 300))),
      badge("accent", "running"),
    ),
    h(
      "footer.about",
      h("span", `Round ${round}`),
      h("span", `${count(turns, "turn")} so far`),
      aside,
    ),
  );
}

function inProgress(ongoing) {
  const cardOf = (each) => runningCard(each, each.turns, when(each.updated_at));
  const more = `These are the last ${RUNNING} running debates to change. Search to find another.`;
  return [
    ongoing.length > 0 &&
      h(".cards", { "data-key": "running" }, ongoing.slice(0, RUNNING).map(cardOf)),
    ongoing.length > RUNNING && h("p.soft", more),
  ];
}

function list({ debates, records, ongoing }, { q, offset }) {
  const skipped = counted(offset);
  if (debates.length || ongoing.length || skipped) {
    const cards = debates.slice(0, PAGE).map((debate) => debateCard(debate));
    const more = debates.length > PAGE;
    const pages = pager({ offset: skipped, shown: cards.length, more });
    return [inProgress(ongoing), trackRecords(records, q), h(".cards", cards), pages];
  }
  if (q) return h(".card", empty("search", "No debate matches", "Try other words."));
  const [python, http] = [h("code", "commit_debate"), h("code", "POST /api/debates")];
  const hint = ["An engine records one with ", python, " or ", http, "."];
  return h(".card", empty("debates", "No debates yet", hint));
}

async function removeDebate({ debate, notes, critiques, turns, keys, entries }) {
  const all = new Set([...keys, ...entries.map((entry) => entry.key)]);
  const taken = takings([
    `All ${count(all.size, "entry", "entries")} of the debate, with their history.`,
    "Its conclusion, its votes and its dissent.",
    debate.result && "Its result, and what that did to the entries that it relied on.",
    keys.includes(`debate:${debate.id}:knowledge`) && "Its item in the Knowledge Mound.",
    critiques.length > 0 && `${count(critiques.length, "critique")}.`,
    notes.length > 0 && `The notes of ${count(notes.length, "round")}.`,
    turns.length > 0 && `${count(turns.length, "turn")} of its transcript.`,
    "Their lines in the patterns that quote them.",
  ]);
  await remove(debate, taken);
}

async function remove({ id, topic }, taken) {
  const body = [said("blockquote.text", clip(topic, 300)), taken];
  if (!(await confirm("Delete this debate?", body, "Delete"))) return;
  if (!(await attempt(() => about(byId(id), "DELETE", "debates"), "Deleted"))) return;
  go({ id: null }, { replace: true });
  scrollTo(0, 0);
}

function actions(details) {
  const { debate } = details;
  const verdict = verdictOf(debate);
  const rivals = async (q) =>
    (await find(q, PAGE)).filter((each) => stands(each) && each.id !== debate.id).map(verdictOf);
  const restore = () => attempt(() => about(verdict, "POST", "restore"), "Restored");
  const record = () => recordResult(debate, byId(debate.id));
  return h(
    ".actions",
    button(debate.result ? "Correct the result" : "Record the result", record, { glyph: "check" }),
    stands(debate) && [
      button("Supersede", () => supersede(verdict, "debate", rivals), { glyph: "replace" }),
      button("Retract", () => retract(verdict, "conclusion"), { glyph: "retract" }),
    ],
    !stands(debate) &&
      debate.standing !== "deleted" &&
      button("Restore", restore, { glyph: "restore" }),
    button("Delete", () => removeDebate(details), { glyph: "delete", style: "risky" }),
  );
}

function critique({ author, target, issues, suggestions, severity, helped }) {
  const outcome = helped == null ? "not acted on" : helped ? "helped" : "did not help";
  return h(
    "li",
    tone(helped ? "good" : "warn"),
    issues.map((issue) => said("p.text", issue)),
    suggestions.map((suggestion) => h("p.text.soft", "Suggested: ", h("bdi", suggestion))),
    h(".about", h("b", `${author} on ${target}`), h("span", `severity ${severity}`), outcome),
  );
}

function rounds({ notes, turns }) {
  const numbers = [...new Set([...notes, ...turns].map(({ round }) => round))];
  const turn = ({ agent, text }) => h("p.text", h("b", `${agent}: `), h("bdi", text));
  const round = (number) =>
    h(
      "li",
      tone("medium"),
      h("h3", `Round ${number}`),
      notes.filter((note) => note.round === number).map(({ text }) => said("p.text", text)),
      turns.filter((each) => each.round === number).map(turn),
    );
  return numbers.sort((a, b) => a - b).map(round);
}

const timeline = (items, none) => (items.length ? h("ol.timeline", items) : h("p.soft", none));

function soFar({ running }) {
  const { turns } = running;
  const taken = () =>
    takings([`${count(turns.length, "turn")} so far, and the notes of its rounds.`]);
  const abandon = button("Delete", () => remove(running, taken()), {
    glyph: "delete",
    style: "risky",
  });
  return [
    runningCard(running, turns.length, null, true),
    viewer.writes && h(".actions", abandon),
    card("Turns", null, timeline(rounds({ notes: [], turns }), "Nobody has spoken yet.")),
  ];
}

function whole(details) {
  if (details.running) return soFar(details);
  const { debate, critiques, entries } = details;
  const noNotes = debate.rounds
    ? "Its notes have expired, or it was committed without any."
    : "It had no rounds.";
  const line = (entry) =>
    entryLine(
      entry,
      badge(entry.tier),
      said("span.line", entry.content),
      h("small", words(entry.kind)),
      heat(entry.heat),
    );
  return [
    debateCard(debate, true),
    viewer.writes && actions(details),
    h(
      ".halves",
      card("Critiques", null, timeline(critiques.map(critique), "Nobody raised one.")),
      card("Round notes", null, timeline(rounds(details), noNotes)),
    ),
    card("Its entries", null, h("ul.lines", entries.map(line))),
  ];
}

export function show(page, signal) {
  const [top, body] = [h(""), h(".stack")];
  const search = searchBox("Find debates on a topic", signal);

  function drawTop() {
    const { id } = chosen("id");
    const all = id && linkButton("All debates", link("debates"));
    patch(top, heading("Debates", "What was concluded, who agreed, and who did not.", all));
    search.hidden = Boolean(id);
  }

  drawTop();
  onAddress(signal, drawTop);
  page.append(top, search, body);
  follow(body, signal, {
    ask: () => chosen("id", "q", "offset"),
    load,
    draw: (answer, asked) => (asked.id ? whole(answer) : list(answer, asked)),
  });
}
