// Committed debates, with their votes and their dissent.

import { about, get } from "../api.js";
import { openEntry } from "../detail.js";
import { h } from "../dom.js";
import { PAGE, pager } from "../entries.js";
import { clip, count, percent } from "../format.js";
import { follow } from "../live.js";
import { current, link, note } from "../route.js";
import { badge, button, empty, heading, meter, searchBox, tone, when } from "../widgets.js";

const STRENGTHS = {
  unanimous: "good",
  strong: "good",
  majority: "cold",
  split: "warn",
  unvoted: "forgotten",
};
const one = (id) => about({ key: id, scope: "shared" }, "GET", "debates");

async function load() {
  const { id, q, offset = 0 } = current().params;
  if (id) return { debates: [await one(id)], offset: 0 };
  if (!q)
    return { debates: await get("debates", { limit: PAGE + 1, offset }), offset: Number(offset) };
  // The route for similar debates would count them as read.
  const { entries } = await get("memory", {
    q,
    kind: "consensus",
    all_tiers: true,
    touch: false,
    limit: 20,
  });
  return {
    debates: await Promise.all(entries.map((entry) => one(entry.metadata.debate))),
    offset: 0,
    q,
  };
}

function debateCard(debate) {
  const { id, agreed, dissents, participants } = debate;
  const vote = (name) =>
    agreed.includes(name)
      ? ["good", "agreed"]
      : dissents.some(({ agent }) => agent === name)
        ? ["bad", "dissented"]
        : ["forgotten", "abstained"];
  const other = (words, target) =>
    target && h("a.link.text", { href: link("debates", { id: target }) }, `${words} ${target}`);
  const record = () => openEntry({ key: `debate:${id}:consensus`, scope: "shared" });
  return h(
    `article.card.debate${debate.superseded_by ? ".superseded" : ""}`,
    h(
      "header",
      h("h2.text", clip(debate.topic, 300)),
      debate.superseded_by
        ? badge("forgotten", "superseded")
        : badge(STRENGTHS[debate.strength], debate.strength),
    ),
    h("p.text.conclusion", { dir: "auto" }, clip(debate.conclusion, 1500)),
    h(
      "ul.legend",
      { "aria-label": "Votes" },
      participants.map((name) => h("li", tone(vote(name)[0]), h("b", name), vote(name)[1])),
    ),
    dissents
      .filter(({ reasons }) => reasons.length)
      .map(({ agent, reasons }) =>
        h("blockquote.text", h("b", `${agent}: `), clip(reasons.join(" · "), 600)),
      ),
    other("Supersedes the debate", debate.supersedes),
    other("Superseded by the debate", debate.superseded_by),
    h(
      "footer.about",
      h("span", meter(debate.confidence, "Confidence"), ` ${percent(debate.confidence)} confident`),
      debate.validated && h("span.flag", "validated"),
      debate.rounds > 0 && h("span", count(debate.rounds, "round")),
      when(debate.committed_at),
      h(
        "button.link",
        { type: "button", "data-id": id, "data-row": true, onclick: record },
        "Record",
      ),
    ),
  );
}

export function show(page, params, signal) {
  const body = h(".stack");
  const choose = (changes) => (note(changes), reload());
  const reload = follow(body, signal, load, ({ debates, offset, q }) => {
    if (debates.length || offset) {
      const shown = debates.slice(0, PAGE);
      return [
        h(".cards", shown.map(debateCard)),
        pager(offset, shown.length, debates.length > PAGE ? offset + PAGE : null, (to) =>
          choose({ offset: to }),
        ),
      ];
    }
    if (q) return h(".card", empty("search", "No debate matches", "Try other words."));
    return h(
      ".card",
      empty("debates", "No debates yet", [
        "An engine records one with ",
        h("code", "commit_debate"),
        " or ",
        h("code", "POST /api/debates"),
        ".",
      ]),
    );
  });
  const all = params.id && button("All debates", () => (location.hash = link("debates")));
  page.append(heading("Debates", "What was concluded, who agreed, and who did not.", all));
  page.append(
    ...(params.id
      ? []
      : [searchBox("Find debates on a topic", params.q, (q) => choose({ q, offset: null }))]),
    body,
  );
}
