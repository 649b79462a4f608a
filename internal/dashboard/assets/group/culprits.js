// Chooses the partitions that the graph picks out.

import { peakOf } from "../chart/columns.js";
import { partitionName } from "../format.js";

/** @import { Past } from "./past.js" */

/**
 * @typedef {object} Culprits
 * @property {Set<string>} named all that a finding blames, or that passed the limit
 * @property {PartitionSeries[]} labelled the worst few of those, and the one that the reader chose
 */

const MOST_LABELLED = 3;

/**
 * @param {Past} past
 * @param {Finding[]} present findings, which count only if the range reaches the present
 * @param {string | null} chosen
 * @returns {Culprits}
 */
export function culpritsOf(past, present, chosen) {
  const { partitions, limit_seconds: limits } = past.series;
  const blamed = (/** @type {Finding[]} */ findings) => new Set(findings.flatMap((f) => f.partitions.map(partitionName)));
  const current = blamed(past.live ? present.filter((f) => f.severity !== "info") : []);
  const named = current.size > 0 ? current : blamed(past.findings.filter((span) => span.worst_severity !== "info").map((span) => span.finding));
  const first = new Set(named);
  for (const p of partitions) if (p.lag_seconds.some((lag, i) => lag !== null && lag > (limits[i] ?? Infinity))) named.add(partitionName(p));

  const worst = partitions.filter((p) => named.has(partitionName(p))).map((p) => ({ p, first: Number(first.has(partitionName(p))), peak: peakOf(p.lag_seconds) ?? 0 }))
    .sort((a, b) => b.first - a.first || b.peak - a.peak).slice(0, MOST_LABELLED).map(({ p }) => p);
  // In the order of their names, so that two close lines do not swap colours at each update.
  const labelled = partitions.filter((p) => worst.includes(p));
  return { named, labelled: [...labelled, ...partitions.filter((p) => partitionName(p) === chosen && !labelled.includes(p))] };
}
