// The small parts that views share.

import { fill, h, icon } from "./dom.js";
import { ago, moment, words } from "./format.js";

export const tone = (name) => ({ "--tone": `var(--${name})` });
export const badge = (name, label = name) => h("span.badge", tone(name), words(label));
export const heat = (name) => h("span.heat", tone(name), name);
export const chip = (text) => h("span.chip", text);
export const when = (time) => h("time", { datetime: time, title: moment(time) }, ago(time));

export const meter = (share, label, colour = "accent") =>
  h("span.meter", {
    role: "img",
    "aria-label": label,
    title: label,
    "--share": share,
    ...tone(colour),
  });

export function button(label, onclick, { glyph, style = "plain", ...rest } = {}) {
  return h(
    `button.button.${style}`,
    { type: "button", onclick, ...rest },
    glyph && icon(glyph),
    label,
  );
}

export const iconButton = (glyph, label, onclick, rest = {}) =>
  h(
    "button.icon-button",
    { type: "button", "aria-label": label, title: label, onclick, ...rest },
    icon(glyph),
  );

export const heading = (title, lead, ...actions) =>
  h("header.heading", h("", h("h1", title), h("p", lead)), h(".actions", actions));

export const card = (title, aside, ...body) =>
  h("section.card", h("header", h("h2", title), aside), body);

export const empty = (glyph, title, hint, ...actions) =>
  h(
    ".empty",
    icon(glyph),
    h("h3", title),
    h("p", hint),
    actions.some(Boolean) && h(".actions", actions),
  );

export const failure = (error, retry) =>
  error.status === 404
    ? empty("search", "Not here", error.message)
    : h(
        "",
        { role: "alert" },
        empty("alert", "That did not work", error.message, button("Try again", retry)),
      );

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs
      .filter(([, value]) => value != null && value !== "")
      .map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

/** `options` are values, or [value, label] pairs. */
export function select(label, options, chosen, onChoose, rest = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, words(option)]));
  return h(
    "select",
    { "aria-label": label, onchange: (event) => onChoose?.(event.target.value), ...rest },
    pairs.map(([value, text]) => h("option", { value, selected: value === (chosen ?? "") }, text)),
  );
}

/** One choice of a few, each [value, label]. */
export function segments(label, options, chosen, onChoose) {
  const group = h(".segments", { role: "group", "aria-label": label });
  const draw = (now) =>
    fill(
      group,
      options.map(([value, text]) =>
        h(
          "button",
          {
            type: "button",
            "aria-pressed": String(value === now),
            "data-id": `${label} ${value}`,
            onclick: () => (draw(value), onChoose(value)),
          },
          text,
        ),
      ),
    );
  draw(chosen);
  return group;
}

/** Calls `onSearch` after a pause in typing, and at once on Enter. */
export function searchBox(label, value, onSearch) {
  let timer;
  const send = (wait) => {
    clearTimeout(timer);
    timer = setTimeout(() => input.isConnected && onSearch(input.value.trim()), wait);
  };
  const input = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    value,
    autocomplete: "off",
    spellcheck: "false",
    oninput: () => send(200),
    onkeydown: (event) => event.key === "Enter" && send(0),
  });
  return h("label.search", icon("search"), input, h("kbd", { "aria-hidden": "true" }, "/"));
}

export function toast(text, style = "done") {
  const shelf = document.getElementById("toasts");
  const item = h(`.toast.${style}`, icon(style === "done" ? "check" : "alert"), text);
  shelf.append(item);
  if (shelf.matches(":popover-open")) shelf.hidePopover();
  shelf.showPopover(); // showing it anew lifts it above an open dialog
  setTimeout(() => item.remove(), style === "done" ? 3000 : 8000);
}

/** Open a modal dialog, which leaves the page when it closes. */
export function dialog(style, title, ...body) {
  const opener = document.activeElement?.dataset?.id;
  const close = iconButton("close", "Close", () => element.close());
  const element = h(
    `dialog.${style}`,
    { "aria-label": title },
    h("header", h("h2", title), close),
    body,
  );
  element.addEventListener("close", () => {
    element.remove();
    // A live update may have replaced the element that had the focus.
    if (opener && document.activeElement === document.body) {
      [...document.querySelectorAll("[data-id]")]
        .find((each) => each.dataset.id === opener)
        ?.focus();
    }
  });
  if (style === "drawer") {
    element.addEventListener("mousedown", (event) => {
      if (event.target === element && event.clientX < element.getBoundingClientRect().left)
        element.close();
    });
  }
  document.body.append(element);
  element.showModal();
  return element;
}

export function confirm(title, body, verb) {
  return new Promise((resolve) => {
    const cancel = button("Cancel", () => box.close(), { autofocus: true });
    const box = dialog(
      "modal",
      title,
      h(".body", body),
      h(
        "footer",
        cancel,
        button(verb, () => box.close("yes"), { style: "danger" }),
      ),
    );
    box.addEventListener("close", () => resolve(box.returnValue === "yes"));
  });
}
