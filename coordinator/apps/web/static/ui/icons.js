// The icons, each one path on a grid of 24 by 24.

import { svg } from "../lib/dom.js";

const ICONS = {
  overview: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  memory: "M4 6h16M4 12h16M4 18h10",
  person: "M12 4a4 4 0 1 0 .01 0zM4.5 20a7.5 5.5 0 0 1 15 0",
  prompt: "M4 5h16v14H4zM8 10l2.5 2L8 14M13 15h3",
  debates: "M3 4h12v8H8l-3 3v-3H3zM18 9h3v8h-2v3l-3-3h-5v-2",
  mound: "M2 19l7-12 4 6 2.5-3L22 19z",
  map: "M6 7h.01M10 5h.01M9 10h.01M17 13h.01M19 18h.01M14 17h.01M5 18h.01M18 5h.01",
  graph: "M4 4h5v5H4zM15 7h5v5h-5zM8 16h5v5H8zM9 7l6 2M7 9l3 7M16 12l-4 4",
  fleet: "M4 4h16v6H4zM4 14h16v6H4zM8 7h.01M8 17h.01",
  audit: "M6 3h12v18H6zM9.5 8h5M9.5 12h5M9.5 16h3",
  back: "M20 12H5M11 6l-6 6 6 6",
  tag: "M4 4h8l8 8-8 8-8-8zM8.5 8.5h.01",
  replace: "M4 8h14M14 4l4 4-4 4M20 16H6M10 12l-4 4 4 4",
  retract: "M12 4a8 8 0 1 0 .01 0zM6.5 6.5l11 11",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  download: "M12 4v12M7 11l5 5 5-5M4 16v4h16v-4",
  search: "M10.5 4a6.5 6.5 0 1 0 .01 0zM15.5 15.5L20 20",
  add: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  pin: "M9 4h6l-1 6 3 4H7l3-4zM12 14v7",
  delete: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  restore: "M4 5v5h5M4.5 10A8 8 0 1 1 5 16",
  check: "M5 12.5l4.5 4.5L19 7",
  hot: "M12 3c1 4 6 6 6 11a6 6 0 0 1-12 0c0-2 1-3.5 2.5-5 .3 2 1.5 2.5 1.5 2.5C9.5 8 10 5 12 3z",
  theme: "M12 4a8 8 0 1 0 .01 0zM12 4v16M12 9l4-3.5M12 14l7-6M12 19l8-7",
  keys: "M3 6h18v12H3zM7 10h.01M12 10h.01M17 10h.01M8 14h8",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  clock: "M12 4a8 8 0 1 0 .01 0zM12 8v4l3 2",
  alert: "M12 4l9 16H3zM12 10v4M12 17h.01",
};

export const icon = (name) =>
  svg(
    `svg.icon.icon-${name}`,
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }),
  );
