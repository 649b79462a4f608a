// Lag as a row for each partition, for when lines would be a tangle.

import { html, svg } from "../dom.js";
import { partitionName, seconds } from "../format.js";
import { peakOf, runsIn } from "./columns.js";
import { ending, Frame } from "./frame.js";
import { deploys, gaps, rebalances } from "./marks.js";
import { lagReadout } from "./readout.js";

/** @import { Past } from "../group/past.js" */
/** @import { Culprits } from "../group/culprits.js" */
/** @import { Picture } from "./chart.js" */

const LIMIT_STEP = 3;

/**
 * The lags at which the shade deepens: four up to the limit, and two between it and the peak.
 * @param {Series} series
 */
function stepsOf(series) {
  const limit = series.limit_seconds.findLast((value) => value !== null) ?? 1;
  const reach = Math.max((peakOf(series.lag_seconds) ?? 0) / limit, 4);
  return [0.1, 0.25, 0.5, 1, reach ** (1 / 3), reach ** (2 / 3)].map((share) => share * limit);
}

/** @param {Series} series */
export function heatLegend(series) {
  const steps = stepsOf(series);
  return html("span", "heat-scale", html("i", "heat0"),
    steps.map((step, i) => [i === LIMIT_STEP ? html("strong", "", `limit ${seconds(step)}`) : html("span", "", seconds(step)), html("i", `heat${i + 1}`)]));
}

/**
 * @param {Past} past
 * @param {Culprits} culprits
 * @param {number} width
 * @returns {Picture}
 */
export function lagHeatMap(past, culprits, width) {
  const { series } = past, rows = series.partitions, steps = stepsOf(series);
  const frame = new Frame(past, width, 46 + Math.min(Math.max(rows.length * 4, 254), 400), 22);
  const rowHeight = (frame.bottom - frame.top) / Math.max(rows.length, 1), rowTop = (/** @type {number} */ row) => frame.top + row * rowHeight;

  // One path for each shade, and one for the unknown, however many cells there are.
  const shades = new Map([-1, 0, ...steps.map((_, i) => i + 1)].map((shade) => [shade, ""]));
  rows.forEach((p, row) => {
    const cells = p.lag_seconds.slice(0, past.points).map((lag) => (lag === null ? -1 : steps.filter((step) => lag > step).length));
    for (const [from, to, shade] of runsIn(cells)) {
      const left = frame.edge(from).toFixed(1);
      shades.set(shade, `${shades.get(shade)}M${left} ${rowTop(row).toFixed(2)}H${frame.edge(to).toFixed(1)}V${rowTop(row + 1).toFixed(2)}H${left}z`);
    }
  });

  const every = Math.ceil(22 / rowHeight), firstOfTopic = (/** @type {number} */ row) => row > 0 && rows[row].topic !== rows[row - 1].topic;
  const middleOf = (/** @type {PartitionSeries} */ p) => rowTop(rows.indexOf(p) + 0.5);
  return {
    frame,
    marks: [
      svg("g", "heat", [...shades].map(([shade, d]) => svg("path", { class: shade < 0 ? "gap" : `heat${shade}`, d }))),
      svg("g", "axis", rows.map((p, row) => [
        row % every === 0 && svg("text", { x: frame.left - 8, y: rowTop(row + 0.5), dy: 4, "text-anchor": "end" }, String(p.partition)),
        firstOfTopic(row) && svg("path", { class: "baseline", d: `M8 ${rowTop(row)}H${frame.right}` }),
      ])),
      rebalances(frame), gaps(frame, series.lag_seconds), frame.timeAxis(), deploys(frame, true),
      svg("g", "labels", rows.map((p, row) => (row === 0 || firstOfTopic(row)) && rows[row + every - 1]?.topic === p.topic
        && svg("text", { x: frame.left + 6, y: rowTop(row) + 14 }, ending(p.topic, 40)))),
      svg("g", "culprits", culprits.labelled.map((p, rank) => svg("path", { class: `pointer rank${rank}`, d: `M${frame.right} ${middleOf(p)}l6-4v8z` }))),
      frame.endLabels(culprits.labelled.map((p, rank) => ({ y: middleOf(p), class: `rank${rank}`, name: partitionName(p), value: seconds(p.lag_seconds[past.points - 1] ?? null) }))),
    ],
    read(index, pointerY) {
      const row = pointerY === null ? -1 : Math.floor((pointerY - frame.top) / rowHeight);
      return {
        tip: lagReadout(frame, index, culprits, rows[row]),
        marks: rows[row] && svg("rect", { class: "pointed", x: frame.left, y: rowTop(row), width: frame.right - frame.left, height: rowHeight }),
      };
    },
  };
}
