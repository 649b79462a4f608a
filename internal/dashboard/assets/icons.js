import { svg } from "./dom.js";

const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5";

// Each standing has a shape of its own, so that none depends on colour.
const outlines = {
  ok: `${ring}M5.4 8.2l1.8 1.8 3.4-3.7`,
  behind: "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM8 4.9v3.6M8 11.1h0",
  warning: "M8 2l6.5 11.5h-13zM8 6.6v2.7M8 11.5h0",
  unknown: "M3.5 2h9A1.5 1.5 0 0 1 14 3.5v9a1.5 1.5 0 0 1-1.5 1.5h-9A1.5 1.5 0 0 1 2 12.5v-9A1.5 1.5 0 0 1 3.5 2M6.2 6.3a1.8 1.8 0 1 1 2.6 1.6q-.8.4-.8 1.1M8 11.3h0",
  inactive: `${ring}M5.3 8h5.4`,
  stale: `${ring}M8 4.6V8l2.3 1.5`,
  info: `${ring}M8 7.5v3.6M8 5h0`,
  live: "M1.5 8.5h3l2-5 3 9 2-4h3",
  bell: "M3 11.5h10l-1.2-2V6.3a3.8 3.8 0 0 0-7.6 0v3.2zM6.7 14h2.6",
  muted: "M3 11.5h10l-1.2-2V6.3a3.8 3.8 0 0 0-7.6 0v3.2zM6.7 14h2.6M2 2l12 12",
  link: "M6.5 9.5l3-3M7 4.5l1.2-1.2a3.2 3.2 0 0 1 4.5 4.5L11.5 9M9 11.5l-1.2 1.2a3.2 3.2 0 0 1-4.5-4.5L4.5 7",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 1 0 0-9M10.4 10.4L14 14",
  deploy: "M3.5 14.5V2M3.5 2.5h9l-2 3 2 3h-9",
  rebalance: "M2 5h11M10.5 2.5L13 5l-2.5 2.5M14 11H3M5.5 8.5L3 11l2.5 2.5",
  member: "M8 2.5a2.6 2.6 0 1 0 0 5.2a2.6 2.6 0 1 0 0-5.2M3 13.5a5 3.6 0 0 1 10 0",
  next: "M2.5 8h11M9.5 4l4 4-4 4",
};

/** @typedef {keyof typeof outlines} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: outlines[name] }));
}
