// What is drawn on every chart's time axis: gaps, rebalances and deploys.

import { svg } from "../dom.js";
import { gapsIn } from "./columns.js";

/** @import { Frame } from "./frame.js" */

/** The fill of what is not known. One on the page serves every chart. */
export function hatching() {
  return svg("svg", { class: "definitions", "aria-hidden": "true" },
    svg("pattern", { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" }, svg("path", { d: "M3 0v6" })));
}

/**
 * Hatches the whole height where nothing was known, and a strip where only part was.
 * @param {Frame} frame
 * @param {Numbers} values
 * @param {boolean[]} [complete]
 */
export function gaps(frame, values, complete = []) {
  const { points } = frame.past, due = values.slice(0, points);
  const blanks = gapsIn(due.map((value) => value === null)).flatMap(([from, to]) => {
    const left = frame.edge(from), right = frame.edge(to);
    return [
      frame.band("gap", left, right),
      right - left > 70 && svg("text", { class: "gap-label", x: (left + right) / 2, y: (frame.top + frame.bottom) / 2, "text-anchor": "middle" }, "Unknown"),
    ];
  });
  const partial = gapsIn(due.map((value, i) => value !== null && complete[i] === false)).map(([from, to]) =>
    svg("rect", { class: "gap partial", x: frame.edge(from), y: frame.top, width: Math.max(frame.edge(to) - frame.edge(from), 2), height: 8 }));
  return svg("g", "gaps", blanks, partial);
}

/** @param {Frame} frame */
export function rebalances(frame) {
  return svg("g", "rebalances", frame.past.rebalances.map((r) => frame.band("rebalance", frame.x(r.from), frame.x(r.to))));
}

/**
 * Cuts out the middle, since the version that tells deploys apart tends to come last.
 * @param {string} text
 * @param {number} room
 */
function abridged(text, room) {
  const characters = [...text], tail = Math.min(8, room - 1);
  return characters.length <= room ? text : `${characters.slice(0, room - 1 - tail).join("")}…${characters.slice(-tail).join("")}`;
}

/**
 * Where deploys crowd, the later ones keep their labels.
 * @param {Frame} frame
 * @param {boolean} labelled
 */
export function deploys(frame, labelled) {
  let taken = frame.width;
  return svg("g", "deploys", frame.past.deploys.map((deploy) => {
    const x = frame.x(Date.parse(deploy.time)), room = Math.min(Math.floor((taken - x - 14) / 6.6), 28);
    taken = x;
    return svg("g", "deploy",
      svg("path", { class: "pole", d: `M${x.toFixed(1)} ${labelled ? 4 : frame.top}V${frame.bottom}` }),
      labelled && svg("path", { class: "flag", d: `M${x.toFixed(1)} 4l8 5-8 5z` }),
      labelled && room > 5 && svg("text", { x: (x + 11).toFixed(1), y: 13 }, abridged(deploy.text, room)));
  }));
}
