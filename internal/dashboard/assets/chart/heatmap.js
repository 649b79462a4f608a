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
/** Each topic's name has a strip above its rows, unless the strips would crowd out the rows. */
const TITLE_HEIGHT = 20, MOST_TITLES = 12;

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
  const topics = runsIn(rows.map((p) => p.topic)), title = topics.length <= MOST_TITLES ? TITLE_HEIGHT : 0;
  const rowsHeight = Math.min(Math.max(rows.length * 4, 254), 400), rowHeight = rowsHeight / Math.max(rows.length, 1);
  const frame = new Frame(past, width, 46 + rowsHeight + title * topics.length, 22);
  const tops = topics.flatMap(([from, to], nth) => rows.slice(from, to).map((_, i) => frame.top + title * (nth + 1) + (from + i) * rowHeight));

  // One path for each shade, and one for the unknown, however many cells there are.
  const shades = new Map([-1, 0, ...steps.map((_, i) => i + 1)].map((shade) => [shade, ""]));
  rows.forEach((p, row) => {
    const cells = p.lag_seconds.slice(0, past.points).map((lag) => (lag === null ? -1 : steps.filter((step) => lag > step).length));
    for (const [from, to, shade] of runsIn(cells)) {
      const left = frame.edge(from).toFixed(1);
      shades.set(shade, `${shades.get(shade)}M${left} ${tops[row].toFixed(2)}H${frame.edge(to).toFixed(1)}V${(tops[row] + rowHeight).toFixed(2)}H${left}z`);
    }
  });

  const every = Math.ceil(22 / rowHeight), middleOf = (/** @type {PartitionSeries} */ p) => tops[rows.indexOf(p)] + rowHeight / 2;
  return {
    frame,
    marks: [
      svg("g", "heat", [...shades].map(([shade, d]) => svg("path", { class: shade < 0 ? "gap" : `heat${shade}`, d }))),
      svg("g", "axis", topics.map(([from, to]) => (title > 0
        ? rows.slice(from, to).filter((_, i) => i % every === 0).map((p) => svg("text", { x: frame.left - 8, y: middleOf(p), dy: 4, "text-anchor": "end" }, String(p.partition)))
        : svg("path", { class: "baseline", d: `M${frame.left - 6} ${tops[from]}h6` })))),
      rebalances(frame), gaps(frame, series.lag_seconds), frame.timeAxis(), deploys(frame, true),
      title > 0 && svg("g", "labels topics", topics.map(([from, , topic]) => svg("text", { x: frame.left, y: tops[from] - 6 }, ending(topic, 40)))),
      svg("g", "culprits", culprits.labelled.map((p, rank) => svg("path", { class: `pointer rank${rank}`, d: `M${frame.right} ${middleOf(p)}l6-4v8z` }))),
      frame.endLabels(culprits.labelled.map((p, rank) => ({ y: middleOf(p), class: `rank${rank}`, name: partitionName(p), value: seconds(p.lag_seconds[past.points - 1] ?? null) }))),
    ],
    read(index, pointerY) {
      const row = pointerY === null ? -1 : tops.findIndex((top) => top <= pointerY && pointerY < top + rowHeight);
      return {
        tip: lagReadout(frame, index, culprits, rows[row]),
        marks: rows[row] && svg("rect", { class: "pointed", x: frame.left, y: tops[row], width: frame.right - frame.left, height: rowHeight }),
      };
    },
  };
}
