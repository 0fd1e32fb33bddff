// A namespace's quotas against what it uses, and the other settings that are stored for it.

import { viewer } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { bytes, count, number } from "../../lib/format.js";
import { button, card, chip, meter } from "../../ui/widgets.js";
import { QUOTAS, editSettings, spelled } from "./settings.js";

/** An amount, and how much of its quota that is, if it has one. A quota of 0 is always used up. */
export function usage(used, most, format = number) {
  if (most == null) return h("span.usage", format(used));
  const colour = used >= most ? "bad" : used >= 0.9 * most ? "warn" : "accent";
  const text = `${format(used)} of ${format(most)}`;
  return h("span.usage", text, meter(most ? used / most : 1, text, colour));
}

const uncounted = (entries) =>
  h(
    "p.soft.stored",
    `Not counted here: ${count(entries, "fast entry", "fast entries")} in other processes. `,
    "Such an entry counts once it is promoted.",
  );

export function limitsCard(configuration) {
  const { settings, stored, effective, fast_elsewhere } = configuration;
  const figures = {
    max_entries: (most) => usage(configuration.entries, most),
    max_bytes: (most) => usage(configuration.bytes, most, bytes),
    max_requests: (most) => most != null && `at most ${number(most)}`,
  };
  function figure({ name, label }) {
    const most = effective[name];
    const free = most == null && h("span.soft", "no limit");
    return h("", h("small", label), h("p", figures[name](most), free));
  }
  const others = settings.filter(({ name, group }) => group !== QUOTAS && name in stored);
  const told = (each) => chip(`${each.label}: ${spelled(each, stored[each.name])}`);
  return card(
    "Quotas and settings",
    viewer.writes && viewer.operator && button("Change", () => editSettings(configuration)),
    h(".quotas", settings.filter(({ group }) => group === QUOTAS).map(figure)),
    fast_elsewhere > 0 && uncounted(fast_elsewhere),
    others.length > 0 && h("p.about.stored", others.map(told)),
  );
}
