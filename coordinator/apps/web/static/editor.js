// The form that adds an entry or edits one.

import { about, changed, request, viewer } from "./api.js";
import { h } from "./dom.js";
import { KINDS, TIERS } from "./format.js";
import { button, dialog, select, toast } from "./widgets.js";

const field = (label, control, hint) =>
  h("label.field", h("span", label, hint && h("small", hint)), control);
const tagsOf = (text) =>
  text
    .split(",")
    .map((tag) => tag.trim())
    .filter(Boolean);

function metadataOf(text) {
  try {
    return text.trim() ? JSON.parse(text) : null;
  } catch {
    throw new Error("Metadata is not valid JSON.");
  }
}

const READERS = { tags: tagsOf, metadata: metadataOf, ttl: Number };

function commonFields(entry) {
  const metadata = Object.keys(entry.metadata ?? {}).length
    ? JSON.stringify(entry.metadata, null, 2)
    : "";
  return {
    content: field(
      "Content",
      h("textarea", { name: "content", rows: 5, required: true, autofocus: true }, entry.content),
    ),
    kind: field("Kind", select("Kind", KINDS, entry.kind ?? "fact", null, { name: "kind" })),
    tags: field(
      "Tags",
      h("input", { name: "tags", value: entry.tags?.join(", "), autocomplete: "off" }),
      "comma-separated",
    ),
    metadata: field(
      "Metadata",
      h("textarea.code", { name: "metadata", rows: 3, spellcheck: "false" }, metadata),
      "JSON",
    ),
  };
}

/** Only what the person changed is sent, so the rest keeps its exact value or its default. */
function openForm(title, verb, rows, save) {
  const problem = h("p.problem", { role: "alert" });
  const submit = h("button.button.primary", { type: "submit" }, verb);
  const footer = h(
    "footer",
    h("small", h("kbd", "Ctrl"), " ", h("kbd", "Enter"), " saves"),
    button("Cancel", () => box.close()),
    submit,
  );
  const form = h("form", h(".body", rows, problem), footer);
  const before = new FormData(form);
  const box = dialog("modal", title, form);
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !submit.disabled)
      form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      const touched = [...new FormData(form)].filter(([name, value]) => value !== before.get(name));
      toast(
        await save(
          Object.fromEntries(
            touched.map(([name, value]) => [name, (READERS[name] ?? String)(value)]),
          ),
        ),
      );
      box.close();
      changed();
    } catch (error) {
      problem.textContent = error.message;
      submit.disabled = false;
    }
  });
}

export function add() {
  const { content, kind, tags, metadata } = commonFields({});
  const scopes = [
    ["persistent", `Profile ${viewer.profile}`],
    ["shared", "Whole namespace"],
  ];
  const more = h(
    "details",
    h("summary", "More options"),
    h(
      ".fields",
      field(
        "Key",
        h("input", { name: "key", autocomplete: "off", placeholder: "Made from the text" }),
      ),
      field(
        "Tier",
        select("Tier", [["", "Durable, no expiry"], ...TIERS], "", null, { name: "tier" }),
      ),
      field("Delete after", h("input", { name: "ttl", type: "number", min: 1 }), "seconds"),
    ),
    metadata,
  );
  const rows = [
    content,
    h(
      ".fields",
      kind,
      field("Seen by", select("Seen by", scopes, "persistent", null, { name: "scope" })),
      tags,
    ),
    more,
  ];
  openForm("Add an entry", "Add", rows, async (values) => {
    const onlyNew = values.key ? { if_version: 0 } : {};
    await request("POST", "memory", {}, { kind: "fact", ...values, ...onlyNew }).catch((error) => {
      throw error.status === 409
        ? new Error("An entry already has this key. Edit that one, or choose another key.")
        : error;
    });
    return "Added";
  });
}

export function edit(entry) {
  const { content, kind, tags, metadata } = commonFields(entry);
  let version = entry.version;
  openForm(
    "Edit the entry",
    "Save",
    [content, h(".fields", kind, tags), metadata],
    async (values) => {
      if (!Object.keys(values).length) return "Nothing changed";
      await about(entry, "PATCH", "memory", { ...values, if_version: version }).catch(
        async (error) => {
          if (error.status !== 409) throw error;
          ({ version } = await about(entry, "GET", "memory", undefined, { touch: false }));
          throw new Error(
            "Somebody changed this entry while you were editing. Save again to replace their change.",
          );
        },
      );
      return "Saved";
    },
  );
}
