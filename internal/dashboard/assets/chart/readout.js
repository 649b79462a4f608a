// The values at the cursor, in words.

import { html } from "../dom.js";
import { duration, moment, number, partitionName, SECOND, seconds } from "../format.js";
import { icon } from "../icons.js";

/** @import { Leaf } from "../dom.js" */
/** @import { Culprits } from "../group/culprits.js" */
/** @import { Frame } from "./frame.js" */

const WORST_SHOWN = 5;

/**
 * @param {string} className
 * @param {string} name
 * @param {string} value
 * @param {string} [more]
 */
export function readoutRow(className, name, value, more) {
  return html("div", `reading ${className}`, html("bdi", "", name), html("strong", "", value), html("span", "sub", more));
}

/**
 * Puts the time above some rows, and the events under the cursor below them.
 * @param {Frame} frame
 * @param {number} index
 * @param {Leaf[]} rows
 */
export function readout(frame, index, rows) {
  const { past } = frame, left = frame.edge(index) - 5, right = frame.edge(index + 1) + 5;
  const under = (/** @type {number} */ from, /** @type {number} */ to) => frame.x(from) <= right && frame.x(to) >= left;
  return [
    html("div", "when", moment(past.start + index * past.step), past.step > 10 * SECOND && html("span", "sub", ` over ${duration(past.step)}`)),
    html("div", "readings", rows),
    past.deploys.filter((d) => under(Date.parse(d.time), Date.parse(d.time))).slice(0, 3).map((d) => html("div", "happened", icon("deploy"), `Deploy: ${d.text}`)),
    past.rebalances.some((r) => under(r.from, r.to)) && html("div", "happened", icon("rebalance"), "Rebalance"),
  ];
}

/**
 * @param {Frame} frame
 * @param {number} index
 * @param {Culprits} culprits
 * @param {PartitionSeries | undefined} pointed
 */
export function lagReadout(frame, index, culprits, pointed) {
  const { series } = frame.past;
  if (series.lag_seconds[index] === null) return readout(frame, index, [html("div", "remark", "Nothing was known at this time.")]);
  const worst = series.partitions.toSorted((a, b) => (b.lag_seconds[index] ?? -1) - (a.lag_seconds[index] ?? -1));
  const shown = worst.filter((p, place) => place < WORST_SHOWN || p === pointed || culprits.labelled.includes(p));
  const rest = worst.length + series.partitions_omitted - shown.length;
  return readout(frame, index, [
    ...shown.map((p) => {
      const lag = p.lag_seconds[index], offsets = p.lag_offsets[index], rank = culprits.labelled.indexOf(p);
      return readoutRow(`${rank < 0 ? "" : `rank${rank}`} ${p === pointed ? "pointed" : ""}`, partitionName(p),
        lag === null ? "unknown" : seconds(lag), offsets === null ? "" : `${number(Math.round(offsets))} left`);
    }),
    rest > 0 && html("div", "remark", `and ${number(rest)} more`),
    !series.complete[index] && html("div", "remark", "Not everything was known: the lag may have been higher."),
  ]);
}
