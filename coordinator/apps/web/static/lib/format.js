// Names, numbers and times as people read them.

export const TIERS = ["fast", "medium", "slow", "glacial", "mound"];
export const HEATS = ["hot", "warm", "cold", "forgotten"];
export const SCOPES = ["session", "persistent", "shared"];
export const VERDICTS = { healthy: "good", attention: "warn", degraded: "bad" }; // with their colours
export const KINDS = [
  "fact",
  "decision",
  "correction",
  "blocker",
  "preference",
  "lesson",
  "thread",
  "pattern",
  "question",
  "status",
  "observation",
  "metric",
  "role_state",
];
export const RESERVED_KINDS = ["consensus", "critique", "store_item", "session_item"];

const UNITS = [
  ["year", 31536000],
  ["month", 2592000],
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
];
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });

export const number = (value) => value.toLocaleString("en");
export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const clip = (text, most) =>
  text.length > most ? `${[...text.slice(0, most)].slice(0, -1).join("")}…` : text;
export const moment = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export function ago(time) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  if (Math.abs(seconds) < 5) return "now";
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  return relative.format(Math.round(seconds / size), unit);
}

export function span(seconds) {
  const [unit, size] = UNITS.slice(2).find(([, length]) => seconds >= length) ?? UNITS.at(-1);
  return count(Number((seconds / size).toFixed(1)), unit);
}

export const duration = (seconds) =>
  seconds >= 1
    ? `${Number(seconds.toPrecision(2))} s`
    : `${Number((1000 * seconds).toPrecision(2))} ms`;

export const entries = (value) => count(value, "entry", "entries");

const conjunction = new Intl.ListFormat("en");
export const listed = (names) => conjunction.format(names.filter(Boolean));

/** In thousands, as people type a size, unless it is a round number only in KiB, MiB and so on. */
export function bytes(value) {
  const scaled = (base) => {
    const power = [4, 3, 2, 1].find((each) => value >= base ** each) ?? 0;
    return [value / base ** power, " KMGT"[power].trim()];
  };
  const [binary, decimal] = [scaled(1024), scaled(1000)];
  if (!decimal[1]) return count(value, "byte");
  if (binary[1] && Number.isInteger(2 * binary[0]) && !Number.isInteger(decimal[0]))
    return `${number(binary[0])} ${binary[1]}iB`;
  return `${number(Number(decimal[0].toFixed(1)))} ${decimal[1]}B`;
}
