// The text that an agent would be given: its bank, a task's context, or a new session's seed.

import { get, viewer } from "../api.js";
import { fill, h } from "../dom.js";
import { entryList } from "../entries.js";
import { count, number } from "../format.js";
import { follow } from "../live.js";
import { button, card, empty, failure, heading, segments, toast } from "../widgets.js";

const MODES = [
  ["bank", "Hot set"],
  ["context", "Context"],
  ["seed", "Seed"],
];
const ASKS = {
  context: [
    "task",
    "Describe a task",
    "The hot set, then the other entries that best suit the task.",
  ],
  seed: [
    "topic",
    "Name a topic",
    "Earlier decisions, dissent, patterns and lessons for a new session.",
  ],
};

function sheet(title, text) {
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => toast("Copied"),
      () => toast("The browser refused to copy.", "failed"),
    );
  const lines = text
    .trimEnd()
    .split("\n")
    .map((line) => (line.startsWith("#") ? h("b", `${line}\n`) : `${line}\n`));
  return card(
    title,
    navigator.clipboard && button("Copy", copy, { "data-id": "copy" }),
    h("pre.text.sheet", lines),
  );
}

// Building counts as a read of its entries, so it waits to be asked.
function builder(mode) {
  const [field, label, meaning] = ASKS[mode];
  const subject = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    required: true,
  });
  const budget = h("input", {
    type: "number",
    "aria-label": "Budget in tokens",
    title: "Budget in tokens",
    min: 1,
    value: 2500,
    required: true,
  });
  const result = h(
    ".stack",
    h(".card", empty("prompt", label, `${meaning} Those that it finds count as read.`)),
  );
  async function build(event) {
    event.preventDefault();
    try {
      const { text, tokens, entries } = await get(mode, {
        [field]: subject.value,
        budget: budget.value,
      });
      const title = `${count(entries.length, "entry", "entries")} in ${number(tokens)} of ${number(Number(budget.value))} tokens`;
      fill(
        result,
        entries.length
          ? [sheet(title, text), h(".card.flush", entryList(entries))]
          : h(".card", empty("search", "Nothing to say", "No entry suits this within the budget.")),
      );
    } catch (error) {
      fill(result, h(".card", failure(error, build)));
    }
  }
  return [
    h("form.ask", { onsubmit: build }, subject, budget, h("button.button.primary", "Build")),
    result,
  ];
}

export function show(page, params, signal) {
  const bank = h(""),
    built = h(".stack");
  const choose = (mode) => {
    bank.hidden = mode !== "bank";
    fill(built, mode !== "bank" && builder(mode));
    built.querySelector("input")?.focus();
  };
  page.append(
    heading(
      "Prompt",
      `What the profile ${viewer.profile} is told.`,
      segments("Text", MODES, "bank", choose),
    ),
    bank,
    built,
  );
  follow(
    bank,
    signal,
    () => get("bank"),
    ({ text }) => sheet("bank.md, read on every cycle", text),
    { rest: 1000 },
  );
}
