// The form that changes a namespace's quotas and settings. The server describes each one, and reads
// what is typed, so `200MB` means here what it means in `continuum config`.

import { here, request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { bytes, capital, count, number } from "../../lib/format.js";
import { openForm, textInput } from "../../ui/forms.js";
import { select } from "../../ui/widgets.js";

export const QUOTAS = "Quotas";
const TIMES = Object.entries({ day: 86400, hour: 3600, minute: 60, second: 1 });

function time(seconds) {
  const [unit, length] = TIMES.find(([, each]) => seconds % each === 0) ?? TIMES.at(-1);
  return count(seconds / length, unit);
}

/** `bytes` rounds, and a field must show the very value. */
function size(value) {
  const [amount, unit] = bytes(value).split(" ");
  const scale = (unit.includes("i") ? 1024 : 1000) ** ("KMGT".indexOf(unit[0]) + 1);
  const isExact = Math.round(amount.replaceAll(",", "") * scale) === value;
  return isExact ? bytes(value) : count(value, "byte");
}

const SPELLINGS = { count: number, size, time, share: String, switch: (on) => (on ? "on" : "off") };

/** A value as a person would type it. */
export function spelled({ sort, group }, value) {
  if (value == null) return group === QUOTAS ? "no limit" : "for good";
  return SPELLINGS[sort](value);
}

function control(setting, value) {
  const { name, sort, label } = setting;
  const fallback = spelled(setting, setting.default);
  const common = { name, id: `setting-${name}`, "aria-describedby": `help-${name}` };
  if (sort === "switch") {
    const options = [
      ["", `Default (${fallback})`],
      ["true", "On"],
      ["false", "Off"],
    ];
    return select(label, options, String(value ?? ""), null, common);
  }
  const typed = value != null && spelled(setting, value);
  return textInput(name, { ...common, value: typed, placeholder: capital(fallback) });
}

function row(setting, value) {
  const { name, label, meaning, sort, takes } = setting;
  return h(
    ".setting",
    h("p", h("label", { for: `setting-${name}` }, label), h("code", name)),
    control(setting, value),
    h("small", { id: `help-${name}` }, meaning, sort !== "switch" && ` ${capital(takes)}.`),
  );
}

export function editSettings({ settings, stored }) {
  const whom = here();
  const groups = Map.groupBy(settings, ({ group }) => group);
  const rowsOf = (group) => groups.get(group).map((each) => row(each, stored[each.name]));
  const others = [...groups.keys()].filter((group) => group !== QUOTAS);

  /** The server's refusal starts with the name of the setting that it is about. */
  function markRefused(error) {
    for (const field of box.querySelectorAll("[name]"))
      field.setAttribute("aria-invalid", error.message.startsWith(`${field.name} `));
    throw error;
  }

  async function save(touched) {
    const changes = Object.entries(touched).map(([name, text]) => [name, text.trim() || null]);
    const body = Object.fromEntries(changes);
    const { effective } = await request("PATCH", "settings", whom, body).catch(markRefused);
    const told = settings
      .filter(({ name }) => name in touched)
      .map((each) => `${each.label}: ${spelled(each, effective[each.name])}`);
    return told.length ? ["Saved", ...told].join(". ") : "Nothing was changed";
  }

  const lead =
    "Past a quota, writes are refused and nothing is lost. An empty field has its default.";
  const rows = [
    h("p.soft", lead),
    rowsOf(QUOTAS),
    h(
      "details",
      h("summary", "Other settings"),
      others.map((group) => h("section.settings", h("h3", group), rowsOf(group))),
    ),
  ];
  const box = openForm({ title: `Settings of ${whom.namespace}`, verb: "Save", rows, save });
}
