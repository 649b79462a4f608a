// The range of time that the graphs show: from=15m follows the present, and from=TIME&to=TIME stands still.

import { go, parameter } from "../address.js";
import { now } from "../api.js";
import { html } from "../dom.js";
import { DAY, HOUR, iso, MINUTE, moment, SECOND, timeZone } from "../format.js";
import { button, openForm } from "../widgets.js";

/** @typedef {{kind: "auto", unreadable?: boolean} | {kind: "last", span: number} | {kind: "fixed", from: number, to: number}} TimeRange */

const PRESETS = ["5m", "15m", "1h", "6h", "24h", "7d"], SHORTEST = 10 * SECOND, LONGEST = 366 * DAY;

/** @type {Record<string, number>} */
const units = { s: SECOND, m: MINUTE, h: HOUR, d: DAY };

/** @returns {TimeRange} */
export function chosenRange() {
  const fromText = parameter("from"), toText = parameter("to");
  if (fromText === null && toText === null) return { kind: "auto" };
  const [, amount, unit] = /^(\d+)([smhd])$/.exec(fromText ?? "") ?? [], span = Number(amount) * units[unit];
  if (toText === null && span >= SHORTEST && span <= LONGEST) return { kind: "last", span };
  const [from, to] = [fromText, toText].map((text) => (/^\d{4}-\d\d-\d\dT/.test(text ?? "") ? Date.parse(text ?? "") : NaN));
  return isShowable(from, to) ? { kind: "fixed", from, to } : { kind: "auto", unreadable: true };
}

/**
 * @param {number} from
 * @param {number} to
 */
function isShowable(from, to) {
  return from > 0 && from < now() && from < to && to - from <= LONGEST;
}

/**
 * The parameters that hold a range still.
 * @param {number} from
 * @param {number} to
 */
export function fixedRange(from, to) {
  const spare = Math.max(SHORTEST - (to - from), 0);
  return { from: iso(Math.max(from - spare, to - LONGEST + 2 * SECOND)), to: iso(to + SECOND - 1) };
}

/**
 * @param {{from: number, to: number}} shown
 * @param {number} factor above 1 zooms out
 * @param {number} [around]
 */
export function scaleRange({ from, to }, factor, around = (from + to) / 2) {
  const span = Math.min((to - from) * factor, LONGEST), end = around + span / 2;
  if (factor > 1 && end >= now()) go({ from: `${Math.ceil(span / MINUTE)}m`, to: null });
  else go(fixedRange(Math.min(end, now()) - span, Math.min(end, now())));
}

/** @param {{from: number, to: number} | null} shown */
export function rangePicker(shown) {
  const range = chosenRange(), fixed = range.kind === "fixed", preset = range.kind === "last" ? parameter("from") : null;
  const custom = fixed ? `${moment(range.from)} – ${moment(range.to)}` : preset && !PRESETS.includes(preset) ? `Last ${preset}` : null;
  return [
    html("div", { class: "segments", role: "group", "aria-label": "Range" },
      button("Auto", () => go({ from: null, to: null }), range.kind === "auto"),
      PRESETS.map((span) => button(span, () => go({ from: span, to: null }), span === preset)),
      button(custom ?? "Custom", () => askForRange(shown ?? { from: now() - HOUR, to: now() }), custom !== null)),
    fixed && button("Zoom out", () => scaleRange(range, 2)),
    // The rest of the page is live, so a graph that stands still must not pass for live too.
    fixed && html("button", { type: "button", class: "primary", onclick: () => go({ from: null, to: null }) }, "Back to now"),
  ];
}

/** @param {{from: number, to: number}} shown */
function askForRange(shown) {
  const [from, to] = [shown.from, shown.to].map((time) =>
    html("input", { type: "datetime-local", step: 1, required: true, value: iso(time - new Date(time).getTimezoneOffset() * MINUTE).slice(0, -1) }));
  openForm("Choose a range", "Show", [html("label", "", "From", from), html("label", "", "To", to), html("p", "sub", `Times are in ${timeZone}.`)], () => {
    const start = Date.parse(from.value), end = Date.parse(to.value);
    if (!isShowable(start, end)) return "The start must be in the past, before the end, and within a year of it.";
    go(fixedRange(start, end));
    return null;
  });
}
