// The small parts that views share.

import { changed } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago, moment, number, words } from "../lib/format.js";
import { current, go, onAddress } from "../lib/route.js";
import { icon } from "./icons.js";

export const PAGE = 50;
const TYPING_PAUSE = 200; // ms

export const tone = (name) => ({ "--tone": `var(--${name})` });
export const badge = (name, label = name) => h("span.badge", tone(name), words(label));
export const heat = (name) => h("span.heat", tone(name), name);
export const chip = (text) => h("span.chip", { dir: "auto", title: text }, text);
export const when = (time) => h("time", { datetime: time, title: moment(time) }, ago(time));

/** Stored text, which runs in the direction of its own script. */
export const said = (selector, ...text) => h(selector, { dir: "auto" }, text);

/** A sentence of the server's, with its `commands` set as code. */
export const sentence = (text) =>
  text.split("`").map((part, n) => (n % 2 ? h("code", part) : part));

export const meter = (share, label, colour = "accent") =>
  h("span.meter", {
    role: "img",
    "aria-label": label,
    title: label,
    "--share": Math.min(1, share),
    ...tone(colour),
  });

/** A button whose work takes time shows that it is busy, and does that work once. */
const once = (onclick) => async (event) => {
  const pressed = event.currentTarget;
  if (pressed.hasAttribute("aria-busy")) return;
  const work = onclick(event);
  if (!(work instanceof Promise)) return;
  pressed.setAttribute("aria-busy", "true");
  try {
    await work;
  } finally {
    pressed.removeAttribute("aria-busy");
  }
};

export function button(label, onclick, { glyph, style = "plain", ...rest } = {}) {
  return h(
    `button.button.${style}`,
    { type: "button", onclick: once(onclick), "data-id": label, ...rest },
    glyph && icon(glyph),
    label,
  );
}

export const iconButton = (glyph, label, onclick, rest = {}) =>
  h(
    "button.icon-button",
    { type: "button", "aria-label": label, title: label, onclick: once(onclick), ...rest },
    icon(glyph),
  );

export const linkButton = (label, href) => h("a.button.plain", { href }, label);

export const heading = (title, lead, ...actions) =>
  h("header.heading", h("", h("h1", title), h("p", lead)), h(".actions", actions));

export const card = (title, aside, ...body) =>
  h("section.card", h("header", h("h2", title), aside), body);

export const notice = (...body) => h("p.notice", { role: "note" }, body);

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
        ".failure",
        { role: "alert" },
        empty("alert", "That did not work", sentence(error.message), button("Try again", retry)),
      );

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs
      .filter(([, value]) => value != null && value !== "" && value !== false)
      .map(([name, value]) => [
        h("dt", { "data-key": name }, name),
        h("dd", { "data-key": name }, value),
      ]),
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

export const checkbox = (label, checked, onToggle) =>
  h(
    "label.check",
    h("input", { type: "checkbox", checked, onchange: (event) => onToggle(event.target.checked) }),
    label,
  );

/** One choice of a few, each [value, label]. */
export const segments = (label, options, chosen, onChoose) =>
  h(
    ".segments",
    { role: "group", "aria-label": label },
    options.map(([value, text]) =>
      h(
        "button",
        {
          type: "button",
          "aria-pressed": String(value === chosen),
          "data-id": `${label} ${value}`,
          onclick: () => onChoose(value),
        },
        text,
      ),
    ),
  );

/** The option that the address chooses under `name`, or else the first. */
export function choiceOf(name, options) {
  const wanted = current().params[name];
  return (options.find(([value]) => value === wanted) ?? options[0])[0];
}

/** Calls `onSearch` after a pause in typing, and at once on Enter. */
export function searchField(label, value, onSearch) {
  let timer;
  const send = (wait) => {
    clearTimeout(timer);
    timer = setTimeout(() => input.isConnected && onSearch(input.value.trim()), wait);
  };
  const input = h("input", {
    type: "search",
    dir: "auto",
    placeholder: label,
    "aria-label": label,
    value,
    autocomplete: "off",
    spellcheck: "false",
    oninput: () => send(TYPING_PAUSE),
    onkeydown: (event) => event.key === "Enter" && send(0),
  });
  return input;
}

/** A search of a view, which is `name` in its address. One bout of typing is one step back. */
export function searchBox(label, signal, name = "q") {
  let known = current().params[name] ?? "";
  const input = searchField(label, known, (text) => {
    known = text;
    go({ [name]: text, offset: null }, { replace: history.state?.typed, state: { typed: true } });
  });
  onAddress(signal, () => {
    const text = current().params[name] ?? "";
    if (text !== known) input.value = known = text;
  });
  const shortcut = name === "q" && h("kbd", { "aria-hidden": "true" }, "/");
  return h("label.search", icon("search"), input, shortcut);
}

function turnPage(offset) {
  go({ offset });
  scrollTo(0, 0);
}

/** `more` says whether a page follows. The address keeps the `offset`, unless `turn` is given. */
export function pager({ offset, shown, more, total, size = PAGE, turn = turnPage }) {
  if (!offset && !more) return null;
  const range = `${number(offset + 1)} to ${number(offset + shown)}`;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    h("span", shown ? range : "No more", shown > 0 && total != null && ` of ${number(total)}`),
    button("Previous", () => turn(Math.max(0, offset - size)), { disabled: !offset }),
    button("Next", () => turn(offset + size), { disabled: !more }),
  );
}

/** A failure stays until it is dismissed, since the user may have looked away. */
export function toast(text, style = "done") {
  const shelf = document.getElementById("toasts");
  const failed = style === "failed";
  const item = h(`.toast.${style}`, icon(failed ? "alert" : "check"), h("span", sentence(text)));
  if (failed) item.append(iconButton("close", "Dismiss", () => item.remove()));
  else setTimeout(() => item.remove(), 4000);
  for (const old of [...shelf.children]) if (old.textContent === item.textContent) old.remove();
  shelf.append(item);
  if (shelf.matches(":popover-open")) shelf.hidePopover();
  shelf.showPopover(); // showing it anew lifts it above an open dialog
}

/** Run a write, and say how it went. Resolves to whether it worked. */
export async function attempt(write, done) {
  try {
    await write();
    toast(done);
    return true;
  } catch (error) {
    toast(error.message, "failed");
    return false;
  } finally {
    changed();
  }
}
