// What nodes and their relations are called, and their colours.

import { h } from "../../lib/dom.js";
import { clip } from "../../lib/format.js";

export const GUESSED = "MAY_CALL";
const COLOURS = {
  File: "glacial",
  Module: "soft",
  Type: "medium",
  Function: "slow",
  Commit: "fast",
  Patch: "warm",
  Feature: "mound",
  Goal: "good",
  Task: "hot",
  Plan: "accent",
};
const RELATIONS = new Map(
  Object.entries({
    CONTAINS: { out: "Contains", in: "Is in" },
    CALLS: { out: "Calls", in: "Called by" },
    IMPORTS: { out: "Imports", in: "Imported by" },
    MODIFIES: { out: "Modifies", in: "Modified by" },
    PROPOSED: { out: "Proposed", in: "Proposed by" },
    [GUESSED]: { in: "Perhaps called by" },
  }),
);

export const colourOf = (label) => (Object.hasOwn(COLOURS, label) ? COLOURS[label] : "forgotten");

/** A relation's name in the address. */
export const nameOf = ({ type, direction }) => `${direction}:${type}`;

export function titleOf({ type, direction }) {
  return RELATIONS.get(type)?.[direction] ?? (direction === "out" ? `${type} →` : `← ${type}`);
}

const text = (value) => (typeof value === "string" && value) || null;

/** With its class, since many methods are called `run`. */
export const fullName = ({ name, properties }) => text(properties.qualname) ?? name;

/** The file that a function or a type is in. */
export const fileOf = ({ label, properties }) => (label === "File" ? null : text(properties.path));

/** A name or a path, which may wrap after any of its parts, but not before a file's suffix. */
export const breakable = (name) =>
  clip(name, 120)
    .split(/(?<=\/|\.(?=.{4})|[^_]_(?!_))/)
    .map((part) => [part, h("wbr")]);
