// A form in a dialog, and its fields.

import { changed } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { patch } from "../lib/patch.js";
import { dialog, dismiss } from "./dialogs.js";
import { button, iconButton, sentence, toast } from "./widgets.js";

export const field = (label, control, hint) =>
  h("label.field", h("span", label, hint && h("small", hint)), control);

export const textInput = (name, rest = {}) =>
  h("input", { name, dir: "auto", autocomplete: "off", ...rest });

export function textArea(name, text, rest = {}) {
  return h("textarea", { name, rows: 5, dir: "auto", ...rest }, text);
}

/** Tags, each kept whole whatever it holds. The form gets them as JSON, under the name `tags`. */
export function tagsField(initial, rest = {}) {
  let tags = [...initial];
  const chips = h("span.chips");
  const stored = h("input", { type: "hidden", name: "tags" });
  const input = h("input", {
    "aria-label": "Tags",
    dir: "auto",
    autocomplete: "off",
    oninput: draw,
    onkeydown,
    ...rest,
  });

  // What is typed and not yet entered counts too.
  const all = () => [...new Set([...tags, input.value.trim()].filter(Boolean))];

  function onkeydown(event) {
    const plainEnter = event.key === "Enter" && !event.ctrlKey && !event.metaKey;
    if (!plainEnter || event.isComposing || !input.value.trim()) return;
    event.preventDefault();
    tags = all();
    input.value = "";
    draw();
  }

  function remove(tag) {
    tags = tags.filter((each) => each !== tag);
    draw();
    input.focus();
  }

  function draw() {
    stored.value = JSON.stringify(all());
    const chip = (tag) =>
      h(
        "span.chip",
        h("bdi", tag),
        iconButton("close", `Remove ${tag}`, () => remove(tag)),
      );
    patch(chips, tags.map(chip));
  }

  draw();
  const label = h("span", "Tags", h("small", "Enter adds one"));
  return h(".field", label, h(".tags", chips, input, stored));
}

/**
 * Open a form. `save(touched)` gets only the fields that were changed, so that the rest keep their
 * exact values. It resolves to a message, or throws and leaves the form open. An error may carry
 * `more` to show beneath it, and `insist`, a `{verb, save}` that goes ahead all the same. That gets
 * a button of its own, so that submitting twice never passes a warning. Returns the dialog.
 */
export function openForm({ title, verb, rows, save, style = "primary" }) {
  const problem = h("p.problem", { role: "alert" });
  const more = h(".more");
  const submit = h(`button.button.${style}`, { type: "submit" }, verb);
  const footer = h(
    "footer",
    h("small", h("kbd", "Ctrl"), " ", h("kbd", "Enter")),
    button("Cancel", () => dismiss(box)),
    submit,
  );
  const form = h("form", { onsubmit, onkeydown }, h(".body", rows, problem, more), footer);
  const before = new FormData(form);
  const touched = () => [...new FormData(form)].filter(([name, now]) => now !== before.get(name));
  const saving = () => submit.hasAttribute("aria-busy");
  // While it saves, the form may be closed: it comes back if the save fails.
  const unsaved = () => !saving() && touched().some(([, value]) => typeof value === "string");
  const show = () => dialog("modal", title, form, { unsaved });
  let box = show();
  return box;

  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  }

  function onsubmit(event) {
    event.preventDefault();
    run(save);
  }

  function insisting({ verb, save }) {
    // It may have appeared under the pointer between the two clicks of a double click.
    const onclick = (event) => event.detail <= 1 && form.reportValidity() && run(save);
    return h(".actions", button(verb, onclick, { style: "danger" }));
  }

  async function run(save) {
    if (saving()) return;
    submit.setAttribute("aria-busy", "true");
    try {
      const message = await save(Object.fromEntries(touched()));
      box.close();
      if (message) toast(message);
    } catch (error) {
      if (!box.open) box = show();
      fill(problem, sentence(error.message));
      fill(more, error.more, error.insist && insisting(error.insist));
      more.scrollIntoView({ block: "nearest" });
      problem.scrollIntoView({ block: "nearest" });
    } finally {
      submit.removeAttribute("aria-busy");
      changed();
    }
  }
}
