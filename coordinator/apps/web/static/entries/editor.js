// The forms that add an entry or edit one.

import { about, here, request, versionOf, viewer } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { KINDS, TIERS, clip, moment, span } from "../lib/format.js";
import { parse, stringify } from "../lib/json.js";
import { report } from "../ui/dialogs.js";
import { field, openForm, tagsField, textArea, textInput } from "../ui/forms.js";
import { attempt, button, said, select } from "../ui/widgets.js";
import { keepingWords, unlessChanged } from "./conflicts.js";

function metadataOf(text) {
  if (!text.trim()) return null;
  let metadata;
  try {
    metadata = parse(text);
  } catch {
    throw new Error("Metadata is not valid JSON.");
  }
  if (!text.trim().startsWith("{"))
    throw new Error('Metadata must be a JSON object, such as {"ticket": 42}.');
  return metadata;
}

/** A field for numbers would drop the unit of `30d`, and so delete the entry after 30 seconds. */
function secondsOf(text) {
  if (!text.trim()) return undefined;
  const [, amount, unit] = text.toLowerCase().match(/^\s*(\d+(?:\.\d+)?)\s*([a-z]*)\s*$/) ?? [];
  const name = Object.keys(SECONDS).find((each) =>
    [each[0], each, `${each}s`].includes(unit || "s"),
  );
  if (!name || !Number(amount))
    throw new Error("Delete after takes a time such as 90s, 2h or 30 days.");
  return amount * SECONDS[name];
}

const SECONDS = { second: 1, minute: 60, hour: 3600, day: 86400, week: 604800 };
const READERS = { tags: JSON.parse, metadata: metadataOf, ttl: secondsOf };

/** A form's texts as the values that the API takes. */
const valuesOf = (touched) =>
  Object.fromEntries(
    Object.entries(touched).map(([name, text]) => [name, (READERS[name] ?? String)(text)]),
  );

/** A text area turns every line ending into a line feed, which is not the user's doing. */
function withEndingsOf(original, text) {
  const onlyCrLf = original.includes("\r\n") && !/(?<!\r)\n/.test(original);
  return onlyCrLf ? text.replaceAll(/\r?\n/g, "\r\n") : text;
}

function metadataField(metadata = {}) {
  const text = Object.keys(metadata).length ? stringify(metadata, 2) : "";
  // A browser without `rawJSON` would round long numbers on their way back.
  const readonly = !JSON.rawJSON && /\d{16}/.test(text);
  const looks = { class: "code", rows: 3, dir: "ltr", spellcheck: "false", readonly };
  const hint = readonly ? "this browser would round its numbers" : "JSON";
  return field("Metadata", textArea("metadata", text, looks), hint);
}

const contentField = (text) =>
  field("Content", textArea("content", text, { required: true, autofocus: true }));

const choiceField = (label, name, options, chosen) =>
  field(label, select(label, options, chosen, null, { name }));

/** A known text keeps the later of two deadlines, which may not be the `ttl` that was asked for. */
function reportKnown(entry, ttl) {
  const kept =
    entry.expires_at && !entry.turns_cold ? `until ${moment(entry.expires_at)}` : "with no expiry";
  async function expire() {
    const values = { ttl, if_version: versionOf(entry) };
    if (await attempt(() => about(entry, "PATCH", "memory", values), "Expiry set")) box.close();
  }
  const box = report("This text was already stored", [
    said("blockquote.text", clip(entry.content, 300)),
    h(
      "p",
      `No second entry was added. This one has gained any new tags and metadata, and is kept ${kept}.`,
    ),
    ttl > 0 && h(".actions", button(`Delete it ${span(ttl)} from now`, expire)),
  ]);
}

export function add() {
  const whom = here();
  const scopes = [
    ["persistent", `Profile ${viewer.profile}`],
    ["shared", "Whole namespace"],
  ];
  const more = h(
    "details",
    h("summary", "More options"),
    h(
      ".fields",
      field("Key", textInput("key", { placeholder: "Made from the text" })),
      choiceField("Tier", "tier", [["", "Durable, no expiry"], ...TIERS], ""),
      field("Delete after", textInput("ttl", { placeholder: "Such as 30 days" })),
    ),
    metadataField(),
  );
  const rows = [
    contentField(""),
    h(
      ".fields",
      choiceField("Kind", "kind", KINDS, "fact"),
      choiceField("Seen by", "scope", scopes, "persistent"),
    ),
    tagsField([]),
    more,
  ];

  async function save(touched) {
    const onlyNew = touched.key ? { if_version: 0 } : {};
    const values = { kind: "fact", ...valuesOf(touched), ...onlyNew };
    try {
      const entry = await request("POST", "memory", { ...whom, similar: false }, values);
      return entry.known ? reportKnown(entry, values.ttl) : "Added";
    } catch (error) {
      if (error.status !== 409) throw error;
      throw new Error("An entry already has this key. Edit that one, or choose another key.");
    }
  }

  openForm({ title: "Add an entry", verb: "Add", rows, save });
}

/** `also` is what else a new text changes: its `rows` say so, and its `run` does it. */
export function edit(entry, also = null) {
  const save = unlessChanged(entry, "Overwrite", async (touched, if_version) => {
    if (!Object.keys(touched).length) return "Nothing changed";
    const values = { ...valuesOf(touched), if_version };
    if (values.content) values.content = withEndingsOf(entry.content, values.content);
    await about(entry, "PATCH", "memory", values).catch(keepingWords);
    if (values.content) await also?.run();
    return "Saved";
  });

  const rows = [
    contentField(entry.content),
    choiceField("Kind", "kind", KINDS, entry.kind),
    tagsField(entry.tags),
    metadataField(entry.metadata),
    also?.rows,
  ];
  openForm({ title: "Edit the entry", verb: "Save", rows, save });
}
