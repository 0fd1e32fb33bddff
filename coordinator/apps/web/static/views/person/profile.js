// A person's profile. Each line says where it came from, and can be corrected or forgotten.

import { edit } from "../../entries/editor.js";
import { entryButton } from "../../entries/opening.js";
import { replace } from "../../entries/retiring.js";
import { get, identity, viewer } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { clip, count, words } from "../../lib/format.js";
import { follow } from "../../ui/live.js";
import { button, card, empty, said } from "../../ui/widgets.js";
import { conversationLink, day } from "./conversations.js";
import { archiving, forgetLine, isTurn } from "./forgetting.js";

const OCCASIONS = 3; // the latest that are linked

function source({ entry, said: occasions }) {
  if (occasions.length) {
    const linked = ({ conversation, turn, at }) => conversationLink(conversation, turn, day(at));
    const links = occasions.slice(-OCCASIONS).flatMap((each) => [", ", linked(each)]);
    const often = occasions.length > OCCASIONS ? `${occasions.length} times, lately ` : "";
    return [`Said ${often}on `, links.slice(1)];
  }
  const { source: file, supersedes } = entry.metadata;
  const on = ` on ${day(entry.occurred_at ?? entry.updated_at)}`;
  if (supersedes) return `Replaced an earlier entry${on}`;
  if (typeof file === "string") return ["From ", h("bdi", clip(file, 60)), on];
  return entry.tags.includes("extracted") ? `Drawn from a transcript${on}` : `Stored directly${on}`;
}

function line(sourced) {
  const { entry } = sourced;
  // A message may hold several lines, and replacing it would take them all.
  const correct = () =>
    (isTurn(entry) ? edit : replace)(entry, archiving(sourced.rewordings, "corrected"));
  const name = `${identity(entry)} ${sourced.words}`;
  const action = (label, run) =>
    button(label, run, { style: "quiet", "data-id": `${label} ${name}` });
  return h(
    "li",
    { "data-key": name },
    h(
      ".known",
      entryButton("button.open", entry, said("span.text", sourced.words)),
      h(
        "p.about",
        h("span.source", source(sourced)),
        !isTurn(entry) && entry.kind !== "fact" && h("span", words(entry.kind)),
        entry.scope === "shared" && h("span", "shared"),
        entry.pinned && h("span.flag", "pinned"),
      ),
    ),
    viewer.writes &&
      h(
        ".actions",
        action("Correct", correct),
        action("Forget", () => forgetLine(sourced)),
      ),
  );
}

function draw(lines) {
  if (!lines.length) {
    const hint = "Lasting facts and preferences gather here as the person says them.";
    return h(".card", empty("person", "Nothing is known yet", hint));
  }
  const subject = ([section, group]) =>
    h(
      "section.subject",
      { "data-key": section },
      h("h3", section.split(": ").at(-1)),
      h("ul.waiting", group.map(line)),
    );
  const subjects = [...Map.groupBy(lines, (each) => each.section)];
  return card("Profile", h("small", count(lines.length, "line")), subjects.map(subject));
}

export const showProfile = (parent, signal) =>
  follow(parent, signal, { load: () => get("user-profile/sources"), draw, rest: 2000 });
