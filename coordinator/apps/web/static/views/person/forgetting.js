// Forgetting one line of a profile, or all that is about a topic.

import { unlessChanged } from "../../entries/conflicts.js";
import { remove } from "../../entries/removal.js";
import { LONG_DEADLINE, about, here, request, versionOf } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { clip, entries as counting } from "../../lib/format.js";
import { confirm } from "../../ui/dialogs.js";
import { field, openForm } from "../../ui/forms.js";
import { follow } from "../../ui/live.js";
import { button, said, searchField, select } from "../../ui/widgets.js";

const MODES = [
  ["retract", "Archive, which Restore undoes"],
  ["delete", "Delete for good"],
];

export const isTurn = ({ key, tags }) => key.startsWith("turn:") && tags.includes("turn");

/** Takes a line's `rewordings` along, since one of them would otherwise take over the line. */
function along(rewordings, fate, take) {
  if (!rewordings.length) return null;
  const quoted = rewordings.map(({ content }) => h("li", said("span.text", clip(content, 300))));
  async function run() {
    for (const each of rewordings) {
      await take(each).catch((error) => {
        if (error.status === 404) return; // it went with the line's own entry
        throw new Error(`That is done, but another wording of it stays. ${error.message}`);
      });
    }
  }
  return { rows: [h("p", `These say the same, and ${fate} too:`), h("ul.bullets", quoted)], run };
}

export const archiving = (rewordings, reason) =>
  along(rewordings, "go to the archive", (each) =>
    about(each, "POST", "retract", { reason, if_version: versionOf(each) }),
  );

const deleting = (rewordings) =>
  along(rewordings, "are deleted", (each) =>
    about(each, "DELETE", "memory", undefined, { if_version: versionOf(each) }),
  );

export function forgetLine({ entry, rewordings }) {
  const also = archiving(rewordings, "asked to forget");
  const save = unlessChanged(entry, "Forget it anyway", async (_, if_version) => {
    await about(entry, "POST", "retract", { reason: "asked to forget", if_version });
    await also?.run();
    return "Forgotten";
  });
  function forGood() {
    box.close();
    return remove(entry, deleting(rewordings));
  }
  const what = isTurn(entry)
    ? "The line comes from this message, all of which leaves searches and prompts."
    : "It leaves the profile, searches and prompts, and so do its words in any conversation.";
  const rows = [
    said("blockquote.text", clip(entry.content, 600)),
    h("p", `${what} It stays in the archive, and Restore undoes this.`),
    also?.rows,
    h(".actions", button("Delete for good instead", forGood, { style: "risky" })),
  ];
  const box = openForm({ title: "Forget this?", verb: "Forget", style: "danger", rows, save });
}

export function forgetTopic() {
  const whom = here();
  const closed = new AbortController();
  const list = h(".choices");
  const scopes = [
    ["persistent", `Profile ${whom.profile}`],
    ["shared", "Shared entries"],
  ];
  const search = searchField("A name or a few words", "", () => reload());
  search.autofocus = true;
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  const scope = select("Among", scopes, "persistent", () => reload());
  const mode = select("How", MODES, "retract", () => redraw());
  const ask = () => ({ topic: search.value.trim(), scope: scope.value });
  const send = (body) => request("POST", "forget", whom, body, LONG_DEADLINE);
  let shown = null; // the question that the list answers, its entries, and the keys that are ticked

  async function load(asked) {
    if (!asked.topic) return null;
    const { matches, doubtful } = await send({ ...asked, mode: "preview" });
    const related = doubtful.filter((entry) => entry.scope === asked.scope);
    return { asked, matches, related, ticked: new Set(matches.map((entry) => entry.key)) };
  }

  const inReach = (entries) => entries.filter((each) => mode.value === "delete" || !each.archived);

  function group(title, entries, ticked) {
    const choice = ({ key, content, archived }) =>
      h(
        "label.choice",
        { "data-key": key },
        h("input", {
          type: "checkbox",
          checked: ticked.has(key),
          onchange: (event) => (event.target.checked ? ticked.add(key) : ticked.delete(key)),
        }),
        said("span.text", clip(content, 160)),
        archived && h("small", "archived"),
      );
    return entries.length > 0 && [h("h3", { "data-key": title }, title), entries.map(choice)];
  }

  function draw(found) {
    shown = found;
    if (!found) return h("p.quiet", "You see what would go before anything does.");
    const groups = [
      group("With every word, and what carries on from those", inReach(found.matches), found.ticked),
      group("Perhaps related", inReach(found.related), found.ticked),
    ];
    return groups.some(Boolean) ? groups : h("p.quiet", "Nothing matches.");
  }

  async function save() {
    if (JSON.stringify(shown?.asked) !== JSON.stringify(ask()))
      throw new Error("Name a topic, and look at what it finds first.");
    const { asked, matches, related, ticked } = shown;
    const keys = inReach([...matches, ...related])
      .map(({ key }) => key)
      .filter((key) => ticked.has(key));
    if (!keys.length) throw new Error("Tick what is to be forgotten.");
    const verb = `Delete ${counting(keys.length)}`;
    if (
      mode.value === "delete" &&
      !(await confirm(`${verb}?`, h("p", "This cannot be undone."), verb))
    )
      throw new Error("Nothing was deleted.");
    const done = await send({ ...asked, mode: mode.value, keys });
    return `${done.mode === "delete" ? "Deleted" : "Archived"} ${counting(done.matches.length)}`;
  }

  const { reload, redraw } = follow(list, closed.signal, { ask, load, draw, live: false });
  const rows = [search, h(".fields", field("Among", scope), field("How", mode)), list];
  const box = openForm({ title: "Forget a topic", verb: "Forget", style: "danger", rows, save });
  box.addEventListener("close", () => closed.abort());
}
