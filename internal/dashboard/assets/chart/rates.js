// Input against consume rate. Lag grows where the first is above the second.

import { svg } from "../dom.js";
import { number, rate } from "../format.js";
import { linePath, peakOf } from "./columns.js";
import { Frame, roundNumber } from "./frame.js";
import { deploys, gaps, rebalances } from "./marks.js";
import { readout, readoutRow } from "./readout.js";

/** @import { Past } from "../group/past.js" */
/** @import { Picture } from "./chart.js" */

const compact = new Intl.NumberFormat("en-US", { notation: "compact" });

/**
 * @param {Past} past
 * @param {Series | PartitionSeries} of
 * @param {number} width
 * @returns {Picture}
 */
export function rateLines(past, of, width) {
  const frame = new Frame(past, width, 170, 8);
  const lines = [{ name: "input", values: of.input_rate }, { name: "consumed", values: of.consume_rate }];
  const { y, axis } = frame.valueAxis(Math.max(...lines.map((line) => peakOf(line.values) ?? 0), 1), roundNumber, (value) => `${compact.format(value)}/s`);
  return {
    frame,
    marks: [
      axis, rebalances(frame), gaps(frame, of.input_rate.map((input, i) => input ?? of.consume_rate[i])), frame.timeAxis(), deploys(frame, false),
      svg("path", { class: "area consumed", d: linePath(of.consume_rate, frame.middle, y, frame.bottom) }),
      lines.map(({ name, values }) => svg("path", { class: `line ${name}`, d: linePath(values, frame.middle, y) })).reverse(),
      frame.endLabels(lines.flatMap(({ name, values }) => {
        const last = values.findLast((value) => value !== null) ?? null;
        return last === null ? [] : [{ y: y(last), class: name, name, value: rate(values[past.points - 1] ?? null) }];
      })),
    ],
    read: (index) => ({
      tip: readout(frame, index, [...lines.map(({ name, values }) => readoutRow(name, name, rate(values[index]))), readoutRow("", "members", number(past.series.members[index]))]),
      marks: lines.map(({ name, values }) => values[index] !== null && svg("circle", { class: `dot ${name}`, cx: frame.middle(index), cy: y(values[index]), r: 3.5 })),
    }),
  };
}
