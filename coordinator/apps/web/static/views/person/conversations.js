// A person's conversations, and the turns of one.

import { entryAddress } from "../../entries/opening.js";
import { get, viewer } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { chosen, counted, go, link } from "../../lib/route.js";
import { icon } from "../../ui/icons.js";
import { follow } from "../../ui/live.js";
import { PAGE, card, empty, pager, said } from "../../ui/widgets.js";

const LISTED = 20;

export const day = (time) => new Date(time).toLocaleDateString([], { dateStyle: "medium" });

const minute = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** A link to the page of a conversation that has the turn with this key. */
export const conversationLink = (id, turn, text) =>
  h("a", { href: link("person", { id, open: turn }) }, text);

function listed({ name, started, ended, turns, opening }) {
  const days = [...new Set([started, ended].map(day))].join(" to ");
  return h(
    "li",
    { "data-key": name },
    h(
      "a.open",
      { href: link("person", { id: name }), "data-row": true },
      said("span.line", opening || name),
      h("small", `${days} · ${count(turns, "message")}`),
    ),
  );
}

export function showConversations(parent, signal) {
  const ask = () => counted(chosen("offset").offset);
  const load = (offset) => get("conversations", { offset, limit: LISTED });
  function draw({ total, conversations }, offset) {
    const [shown, more] = [conversations.length, offset + LISTED < total];
    const turn = (to) => go({ offset: to });
    return card(
      "Conversations",
      total > 1 && h("small", "Latest first"),
      total
        ? h("ul.waiting.conversations", conversations.map(listed))
        : h("p.quiet", "None has been observed."),
      pager({ offset, shown, more, total, size: LISTED, turn }),
    );
  }
  follow(parent, signal, { ask, load, draw, rest: 2000 });
}

function message({ key, scope, speaker, by_user, at, text, truncated }, sought) {
  const href = entryAddress({ key, scope, profile: viewer.profile });
  return h(
    `li.message${by_user ? ".own" : ""}${key === sought ? ".sought" : ""}`,
    { "data-key": `${scope} ${key}` },
    h(
      "p.about",
      h("b", h("bdi", speaker)),
      h("a", { href, title: "Open the entry", "data-row": true }, minute(at)),
    ),
    text == null
      ? h("p.soft", "This message is in the archive.")
      : said("p.text", text, truncated && ["… ", h("a", { href }, "Read all")]),
  );
}

export function showConversation(parent, conversation, signal) {
  const ask = () => chosen("offset", "open");
  const load = ({ offset, open }) =>
    get("conversations/turns", {
      conversation,
      offset: counted(offset),
      limit: PAGE,
      around: open,
    });
  let arrived = false;

  function turn(offset) {
    go({ offset, open: null });
    scrollTo(0, 0);
  }

  function draw({ total, offset, turns }, { open }) {
    const back = h(
      "a.button.quiet",
      { href: link("person") },
      icon("back"),
      "Profile and conversations",
    );
    if (!total)
      return h(".card", empty("search", "No such conversation", "It has no messages.", back));
    if (!arrived)
      requestAnimationFrame(() =>
        parent.querySelector(".sought")?.scrollIntoView({ block: "center" }),
      );
    arrived = true;
    return [
      h(".actions", back),
      card(
        ["Conversation ", h("bdi", conversation)],
        h("small", count(total, "message")),
        h(
          "ol.messages",
          turns.map((each) => message(each, open)),
        ),
        pager({ offset, shown: turns.length, more: offset + PAGE < total, total, turn }),
      ),
    ];
  }
  follow(parent, signal, { ask, load, draw, rest: 2000 });
}
