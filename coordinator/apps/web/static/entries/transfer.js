// Import by upload, and export by download.

import { LONG_DEADLINE, exchange, here, request, viewer } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, entries as counting, listed, number, words } from "../lib/format.js";
import { link } from "../lib/route.js";
import { report } from "../ui/dialogs.js";
import { field, openForm, textInput } from "../ui/forms.js";
import { linkButton, select, sentence, toast } from "../ui/widgets.js";

const FORMATS = [
  ["jsonl", "JSON Lines: everything, to import again"],
  ["markdown", "Markdown, to read"],
  ["csv", "CSV, for a spreadsheet"],
];
const SUFFIXES = { jsonl: "jsonl", markdown: "md", csv: "csv" };

const TYPING_PAUSE = 600; // ms
const LINKED = 5; // of the namespaces that an import went to
const DATE_ORDERS = [
  ["", "Choose"],
  ["dmy", "Day first: 1 February"],
  ["mdy", "Month first: January 2"],
];
// What to ask, by the parameter that the server `needs`.
const QUESTIONS = {
  date_order: "Its dates could be read in two ways. Choose one above.",
  other_namespaces: "This file is from another namespace. Choose above where it goes.",
};

function summary(outcome) {
  const { added, existing, differing, expired, graph, left_out, files, dry_run } = outcome;
  const where = outcome.namespaces.map((name) => `“${name}”`);
  const guessed = files.find((file) => !file.encoding.startsWith("utf"));
  const kinds = files.flatMap((file) => Object.entries(file.kinds));
  const held = kinds.map(([kind, total]) => `${words(kind)} ${number(total)}`).join(", ");
  const lines = [
    `${counting(added)} ${dry_run ? "would be added" : "added"}${where.length ? ` to ${listed(where)}` : ""}.`,
    existing > 0 && `${number(existing)} already there.`,
    differing > 0 && `${number(differing)} of those now say something else, which is kept.`,
    expired > 0 && `${number(expired)} left out, since their time has run out.`,
    left_out > 0 && `${number(left_out)} left out, as they belong to another namespace or profile.`,
    ...files.flatMap((file) => file.remarks),
    graph > 0 && `${count(graph, "node, edge or link", "nodes, edges and links")} of the graph.`,
    held && `Read as ${listed(files.map((file) => file.format))}: ${held}.`,
    guessed && `Its encoding is taken to be ${guessed.encoding}.`,
  ];
  return h(
    "ul.bullets",
    lines.filter(Boolean).map((line) => h("li", line)),
  );
}

export function openImport() {
  const whom = here();
  const scopes = [
    ["persistent", `Profile ${whom.profile}`],
    ["shared", "Whole namespace"],
  ];
  const places = [
    ["", "Choose"],
    viewer.operator && ["restore", "Put it back where it came from"],
    ["copy", "Copy it into the namespace above"],
  ].filter(Boolean);
  const picker = h("input", { type: "file", required: true, onchange: askAfresh });
  // These have no `name`, since closing the form loses nothing worth a question.
  const typed = (rest) => textInput(null, { oninput: previewSoon, spellcheck: "false", ...rest });
  const controls = {
    namespace: typed({ value: whom.namespace, required: true, readonly: !viewer.operator }),
    scope: select("Seen by", scopes, "persistent", preview),
    encoding: typed({ placeholder: "Detected" }),
    date_order: select("01/02/2026 means", DATE_ORDERS, "", preview),
    other_namespaces: select("Where it goes", places, "", preview),
  };
  // A question shows only once a file has raised it.
  const asked = Object.keys(QUESTIONS).map((name) => {
    const row = field(controls[name].ariaLabel, controls[name]);
    return Object.assign(row, { hidden: true });
  });
  const foreseen = h(".foreseen", { role: "status" });
  let [newest, timer] = [null, null];

  function previewSoon() {
    clearTimeout(timer);
    timer = setTimeout(preview, TYPING_PAUSE);
  }

  function askAfresh() {
    for (const row of asked) [row.hidden, row.control.value] = [true, ""];
    preview();
  }

  async function upload(dry_run) {
    const [file] = picker.files;
    const choices = Object.entries(controls).map(([name, { value }]) => [name, value.trim()]);
    const params = { ...whom, ...Object.fromEntries(choices), filename: file.name, dry_run };
    if (!params.namespace) throw new Error("Name the namespace to import into.");
    try {
      return await request("POST", "import", params, file, LONG_DEADLINE);
    } catch (error) {
      if (!QUESTIONS[error.needs] || file !== picker.files[0]) throw error;
      controls[error.needs].closest("label").hidden = false;
      throw Object.assign(error, { message: QUESTIONS[error.needs] });
    }
  }

  async function preview() {
    fill(foreseen, picker.files.length > 0 && h("p.soft", "Reading the file…"));
    const mine = (newest = picker.files.length ? upload(true) : null);
    const [{ value, reason }] = await Promise.allSettled([mine]);
    if (!mine || mine !== newest) return;
    if (value) fill(foreseen, summary(value));
    else fill(foreseen, h(reason.needs ? "p.notice" : "p.problem", sentence(reason.message)));
  }

  async function save() {
    clearTimeout(timer);
    newest = null;
    fill(foreseen);
    const outcome = await upload(false);
    const elsewhere = outcome.namespaces.filter((name) => name !== whom.namespace);
    const open = (namespace) =>
      linkButton(`Open ${namespace}`, link("memory", { namespace, profile: null, everyone: "1" }));
    report(`Imported ${picker.files[0].name}`, [
      summary(outcome),
      elsewhere.length > 0 && h(".actions", elsewhere.slice(0, LINKED).map(open)),
    ]);
  }

  const hint =
    "Markdown, JSON, CSV, a chat's or another memory tool's export, or a Continuum export. Nothing is overwritten.";
  const rows = [
    h("p.soft", hint),
    field("File", picker),
    h(
      ".fields",
      field("Namespace", controls.namespace, viewer.operator && "or a new one"),
      field("Seen by", controls.scope),
      field("Encoding", controls.encoding),
    ),
    asked,
    foreseen,
  ];
  openForm({ title: `Import into ${whom.namespace}`, verb: "Import", rows, save });
}

/** A plain link could not carry the token, so the file is fetched first. */
function download(content, name) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export function openExport() {
  const whom = here();
  const writers = [
    !viewer.only_profile && ["", "Every profile"],
    [whom.profile, `Profile ${whom.profile}`],
  ].filter(Boolean);
  const format = select("Format", FORMATS, "jsonl");
  const writer = select("Written by", writers, writers[0][0]);

  async function save() {
    const params = { ...whom, format: format.value, only_profile: writer.value };
    const { response, content } = await exchange("GET", "export", params, undefined, LONG_DEADLINE);
    const name = [whom.namespace, writer.value].filter(Boolean).join("-");
    download(content, `${name}.${SUFFIXES[format.value]}`);
    const missing = response.headers.get("continuum-degraded");
    if (missing) toast(`The file may be incomplete. Out of reach: ${missing}.`, "failed");
    return "Exported";
  }

  const rows = [field("Format", format), field("Written by", writer)];
  openForm({ title: `Export ${whom.namespace}`, verb: "Export", rows, save });
}
