// The text that an agent would be given: a task's context, its bank, or a new session's seed.

import { entryList } from "../entries/list.js";
import { entryAddress, entryButton } from "../entries/opening.js";
import { get, identity, viewer } from "../lib/api.js";
import { copy } from "../lib/clipboard.js";
import { h } from "../lib/dom.js";
import { count, entries as counting, number } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { chosen, counted, go, onAddress } from "../lib/route.js";
import { follow } from "../ui/live.js";
import { PAGE, badge, button, card, choiceOf, empty, heading, notice } from "../ui/widgets.js";
import { pager, said, segments, toast } from "../ui/widgets.js";

const MODES = [
  ["context", "Context"],
  ["bank", "Hot set"],
  ["seed", "Seed"],
];
const ASKS = {
  context: {
    parameter: "task",
    label: "Describe a task, or leave it empty",
  },
  seed: {
    parameter: "topic",
    label: "Name a topic",
    meaning: "Earlier decisions, dissent, patterns and lessons for a new session.",
  },
};
// For each reason that a line has: its colour, and what it means.
const REASONS = {
  "asked for": ["accent", "It is pinned, or was made hot on request."],
  hot: ["hot", "It is in the hot set, which every prompt has."],
  "said later": ["warn", "It may reverse a line of the hot set."],
  match: ["good", "It bears on the task."],
  spare: ["forgotten", "It ranked next, and there was room."],
  recent: ["warm", "It is hot, or was read lately."],
  profile: ["slow", "The task asks what is known about the user."],
};
const CAUSES = {
  "no room": "warn",
  repeated: "forgotten",
  "on demand": "cold",
  "never shown": "forgotten",
};

const ask = () => ({ mode: choiceOf("mode", MODES), ...chosen("task", "budget") });

/** Looking counts no reads, or it would change what the agent gets. */
async function load({ mode, task, budget }) {
  if (mode === "bank") return get("bank");
  if (mode === "seed" && !task) return null;
  return get(mode, { [ASKS[mode].parameter]: task, budget, touch: false });
}

/** What is on the page may be a moment old, so the text is asked for again. */
async function copyNewest(asked) {
  try {
    const { text } = await load(asked);
    if (!(await copy(text))) throw new Error("The browser refused. Select the text to copy it.");
    toast("Copied");
  } catch (error) {
    toast(`Nothing was copied. ${error.message}`, "failed");
  }
}

/** A line with its reason beside it. It opens its entry. */
function reasoned({ text, reason, key, scope }) {
  const [colour, meaning] = REASONS[reason];
  const why = h("span.reason", { title: meaning }, badge(colour, reason));
  const entry = { key, scope, profile: viewer.profile };
  return h("a.told", { href: entryAddress(entry), "data-row": true }, said("span", text), why);
}

function sheet(title, { text, lines = [] }, asked) {
  const waiting = [...lines]; // they are in the text's order
  function line(each) {
    if (waiting[0]?.text === each) return reasoned(waiting.shift());
    return each.startsWith("#") ? h("b", `${each}\n`) : `${each}\n`;
  }
  const reasons = Object.entries(REASONS).filter(([name]) => lines.some((x) => x.reason === name));
  const explained = ([name, [colour, meaning]]) => h("li", badge(colour, name), meaning);
  return card(
    title,
    button("Copy", () => copyNewest(asked)),
    h("pre.text.sheet", text.trimEnd().split("\n").map(line)),
    reasons.length > 0 && h("ul.reasons", { "aria-label": "Reasons" }, reasons.map(explained)),
  );
}

function draw(prompt, asked) {
  if (asked.mode === "bank") return sheet("bank.md, read on every cycle", prompt, asked);
  if (!prompt) return h(".card", empty("prompt", ASKS.seed.label, ASKS.seed.meaning));
  const { text, tokens, budget, entries } = prompt;
  if (!text) {
    const hint = asked.task
      ? "No entry suits this within the budget."
      : "Without a task a prompt has only the hot set, and nothing stands in that.";
    return h(".card", empty("search", "Nothing to say", hint));
  }
  const title = `${counting(entries.length)} in ${number(tokens)} of ${number(budget)} tokens`;
  return [
    sheet(title, prompt, asked),
    asked.mode === "seed" && h(".card.flush", entryList(entries)),
  ];
}

async function loadLeftOut({ mode, task, budget, offset }) {
  if (mode === "seed") return { total: 0 };
  const context = mode === "context" && { task, budget };
  return get(`${mode}/left-out`, { ...context, offset: counted(offset), limit: PAGE });
}

function drawLeftOut({ total, entries }, asked) {
  if (!total) return null;
  const offset = counted(asked.offset);
  const row = ({ entry, cause, detail }) =>
    h(
      "li",
      { "data-key": identity(entry) },
      entryButton("button.open", entry, said("span.line", entry.content), said("small", detail)),
      badge(CAUSES[cause], cause),
    );
  const turn = (to) => go({ offset: to });
  return card(
    "Left out",
    h("small", count(total, "hot entry", "hot entries")),
    h("ul.waiting.left-out", entries.map(row)),
    pager({ offset, shown: entries.length, more: offset + PAGE < total, total, turn }),
  );
}

function question() {
  const { mode, task, budget } = ask();
  if (mode === "bank") return null;
  const { label } = ASKS[mode];
  function onsubmit(event) {
    event.preventDefault();
    go({ ...Object.fromEntries(new FormData(event.currentTarget)), offset: null });
  }
  return h(
    "form.ask",
    { onsubmit },
    h("input", {
      type: "search",
      name: "task",
      dir: "auto",
      value: task,
      placeholder: label,
      "aria-label": label,
      required: mode === "seed",
    }),
    h("input", {
      name: "budget",
      value: budget,
      inputmode: "numeric",
      pattern: "[1-9][0-9]*", // a field for numbers would make 4 of "4k"
      placeholder: "Budget",
      "aria-label": "Budget in tokens",
      title: "Budget in tokens, such as 4000. Left empty, it is the agent's default.",
    }),
    h("button.button.primary", "Build"),
  );
}

export function show(page, signal) {
  const [top, tally, result, rest] = [h(".stack"), h(".tally"), h(".stack"), h(".stack")];

  function choose(mode) {
    go({ mode, offset: null });
    top.querySelector("input")?.focus();
  }

  function drawTop() {
    const modes = segments("Text", MODES, ask().mode, choose);
    patch(
      top,
      heading("Prompt", `What the profile ${viewer.profile} is told.`, modes),
      viewer.everyone && notice("A prompt belongs to one profile. Choose another to see its own."),
      question(),
    );
  }

  /** The count also stands above the prompt, which may be long. */
  function drawRest(found, asked) {
    const why = button("See why", () => rest.scrollIntoView(), { style: "quiet" });
    const sentence = `${count(found.total, "hot entry is", "hot entries are")} left out.`;
    patch(tally, found.total > 0 && notice(h("span", sentence), why));
    return drawLeftOut(found, asked);
  }

  drawTop();
  onAddress(signal, drawTop);
  page.append(top, tally, result, rest);
  follow(result, signal, { ask, load, draw, rest: 1000 });
  // Finding the causes takes longer than the prompt, which need not wait for it.
  const askPage = () => ({ ...ask(), ...chosen("offset") });
  follow(rest, signal, { ask: askPage, load: loadLeftOut, draw: drawRest, rest: 2000 });
}
