// Lag as a line for each partition.

import { svg } from "../dom.js";
import { partitionName, seconds } from "../format.js";
import { linePath, peakOf } from "./columns.js";
import { Frame, roundDuration } from "./frame.js";
import { deploys, gaps, rebalances } from "./marks.js";
import { lagReadout } from "./readout.js";

/** @import { Past } from "../group/past.js" */
/** @import { Culprits } from "../group/culprits.js" */
/** @import { Picture } from "./chart.js" */

/**
 * @param {Past} past
 * @param {Culprits} culprits
 * @param {number} width
 * @returns {Picture}
 */
export function lagLines(past, culprits, width) {
  const { series } = past, frame = new Frame(past, width, width < 640 ? 250 : 300, 22);
  const peak = peakOf(series.lag_seconds) ?? 0, limit = peakOf(series.limit_seconds) ?? 0;
  // Far below the limit, its scale would flatten every line. The limit is then named at the top instead.
  const { y, top, axis } = frame.valueAxis(Math.max(peak > limit / 4 ? Math.max(peak, limit) : 1.6 * peak, 1), roundDuration, seconds);
  const path = (/** @type {Numbers} */ values) => linePath(values, frame.middle, y);
  const lastLimit = series.limit_seconds.findLast((value) => value !== null) ?? null;

  const labels = culprits.labelled.flatMap((p, rank) => {
    const last = p.lag_seconds.findLast((value) => value !== null) ?? null;
    return last === null ? [] : [{ y: y(last), class: `rank${rank}`, name: partitionName(p), value: seconds(p.lag_seconds[past.points - 1] ?? null) }];
  });
  if (lastLimit !== null) labels.push({ y: y(Math.min(lastLimit, top)), class: "limit", name: lastLimit > top ? "↑ limit" : "limit", value: seconds(lastLimit) });

  const others = series.partitions.filter((p) => !culprits.labelled.includes(p));
  return {
    frame,
    marks: [
      axis, rebalances(frame), gaps(frame, series.lag_seconds, series.complete), frame.timeAxis(),
      culprits.labelled.length === 1 && svg("path", { class: "area rank0", d: linePath(culprits.labelled[0].lag_seconds, frame.middle, y, frame.bottom) }),
      svg("g", "others", others.map((p) => svg("path", { class: culprits.named.has(partitionName(p)) ? "line named" : "line", d: path(p.lag_seconds) }))),
      svg("path", { class: "line limit", d: limitPath(frame, series.limit_seconds, y, top) }),
      deploys(frame, true),
      svg("g", "culprits", culprits.labelled.map((p, rank) => svg("path", { class: `line culprit rank${rank}`, d: path(p.lag_seconds) }))),
      frame.endLabels(labels),
    ],
    read(index, pointerY) {
      const distance = (/** @type {PartitionSeries} */ p) => {
        const lag = p.lag_seconds[index];
        return lag === null || pointerY === null ? Infinity : Math.abs(y(lag) - pointerY);
      };
      const nearest = series.partitions.filter((p) => distance(p) < 24).sort((a, b) => distance(a) - distance(b)).at(0);
      return {
        tip: lagReadout(frame, index, culprits, nearest),
        marks: nearest && [
          svg("path", { class: "line pointed", d: path(nearest.lag_seconds) }),
          svg("circle", { class: "dot", cx: frame.middle(index), cy: y(nearest.lag_seconds[index] ?? 0), r: 3.5 }),
        ],
      };
    },
  };
}

/**
 * The limit spans the whole width, gaps too, and steps where it was changed.
 * @param {Frame} frame
 * @param {Numbers} limits
 * @param {(lag: number) => number} y
 * @param {number} top of the scale; a limit above it is not drawn
 */
function limitPath(frame, limits, y, top) {
  const changes = limits.flatMap((limit, i) => (limit === null ? [] : [{ limit, i }])).filter((c, i, all) => c.limit !== all[i - 1]?.limit);
  return changes.map(({ limit, i }, nth) => {
    const from = nth === 0 ? frame.left : frame.edge(i), to = nth + 1 < changes.length ? frame.edge(changes[nth + 1].i) : frame.right;
    return limit > top ? "" : `M${from.toFixed(1)} ${y(limit).toFixed(1)}H${to.toFixed(1)}`;
  }).join("");
}
