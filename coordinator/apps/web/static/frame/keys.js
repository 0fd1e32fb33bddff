// The keys that work in every view, and the theme.

import { add } from "../entries/editor.js";
import { viewer } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link, visit } from "../lib/route.js";
import { dialog } from "../ui/dialogs.js";

const THEME = "continuum.theme";
const SHORTCUTS = [
  ["1 – 9, 0", "Go to a view"],
  ["/", "Search"],
  ["n", "Add an entry"],
  ["↑ ↓", "Move through a list (also k and j)"],
  ["Enter", "Open the entry"],
  ["x", "Select it"],
  ["e", "Edit it"],
  ["p", "Pin or unpin it"],
  ["r", "Restore it"],
  ["d", "Delete it, after asking"],
  ["t", "Switch between light and dark"],
  ["Esc", "Close a dialog"],
  ["?", "Show these keys"],
];
const main = document.getElementById("main");

export function restoreTheme() {
  const theme = localStorage.getItem(THEME);
  if (theme) document.documentElement.dataset.theme = theme;
}

export function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  root.dataset.theme = next;
  if (next === system) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, next);
}

export function showKeys() {
  const rows = SHORTCUTS.map(([key, does]) => [h("dt", h("kbd", key)), h("dd", does)]);
  dialog("modal", "Keys", h("dl.body.shortcuts", rows));
}

const searchField = () => main.querySelector("input[type=search]");

function search() {
  if (searchField()?.offsetParent) searchField().select();
  else visit(link("memory"), { state: { searching: true } });
}

function step(by) {
  const rows = [...main.querySelectorAll("[data-row]")].filter((row) => row.offsetParent);
  const place = rows.indexOf(document.activeElement) + by;
  (place < 0 ? searchField() : rows[place])?.focus();
}

function actionFor(key) {
  const view = /^\d$/.test(key) && document.querySelectorAll("#nav a")[(Number(key) + 9) % 10];
  if (view) return () => view.click();
  const by = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[key];
  if (by && main.querySelector("[data-row]")) return () => step(by);
  return { "/": search, "?": showKeys, t: switchTheme, n: viewer.writes && add }[key];
}

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (document.querySelector("dialog[open]") || document.body.classList.contains("locked")) return;
  const { key, target } = event;
  const typing = target.matches("input:not([type=checkbox]), textarea, select");
  const leavesSearch = key === "ArrowDown" && target === searchField();
  const action = (!typing || leavesSearch) && actionFor(key);
  if (!action) return;
  event.preventDefault();
  action();
}
