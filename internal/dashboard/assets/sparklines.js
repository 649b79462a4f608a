// The recent lag of every group, for the overview.

import { get, now } from "./api.js";
import { gapsIn, linePath, peakOf, withoutPending } from "./chart/columns.js";
import { svg } from "./dom.js";
import { Feed } from "./feed.js";
import { duration, HOUR, MINUTE, SECOND, seconds } from "./format.js";
import { groupKey } from "./verdict.js";

const WIDTH = 150, HEIGHT = 34, SPANS = [2 * MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR];

/** @typedef {{span: number, step: number, lines: Map<string, {values: Numbers, points: number}>}} Lines */

export class RecentLag {
  /** @type {Feed<Lines>} */
  #feed;
  /** @type {number | null} when the last hour's history begins */
  #begins = null;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#feed = new Feed(changed);
  }

  get span() {
    return this.#feed.data?.span ?? HOUR;
  }

  get error() {
    return this.#feed.error;
  }

  /**
   * @param {ServerStatus} status
   * @param {number} groups how many there are; a short list can afford to be quicker than its step
   */
  refresh(status, groups) {
    this.#feed.ask([], (signal) => this.#load(status.clusters, signal), ({ step }) => (groups > 100 ? step : Math.min(step, 5 * SECOND)));
  }

  /**
   * A young history is shown over a shorter span, where it is more than a dot.
   * @param {ClusterStatus[]} clusters
   * @param {AbortSignal} signal
   * @returns {Promise<Lines>}
   */
  async #load(clusters, signal) {
    const fitting = () => SPANS.find((span) => this.#begins !== null && span >= now() - this.#begins) ?? HOUR;
    const span = fitting();
    const answers = await Promise.all(clusters.map((c) => get("history/sparklines", { cluster: c.cluster, from: `${span / MINUTE}m` }, signal)));
    if (this.#begins === null) {
      const starts = answers.map((a) => a.times.find((_, i) => a.groups.some((g) => g.lag_seconds[i] !== null)));
      this.#begins = Math.min(now(), ...starts.flatMap((start) => (start ? [Date.parse(start)] : [])));
      if (fitting() !== span) return this.#load(clusters, signal);
    }
    /** @type {Lines["lines"]} */
    const lines = new Map();
    answers.forEach(({ cluster, groups, step_seconds }, i) => {
      const pending = Math.ceil(clusters[i].interval_seconds / step_seconds) + 1;
      for (const { group, lag_seconds } of groups) {
        lines.set(groupKey({ cluster, group }), { values: withoutPending(lag_seconds, pending), points: lag_seconds.length });
      }
    });
    return { span, step: Math.min(...answers.map((a) => a.step_seconds)) * SECOND, lines };
  }

  /**
   * The scale always includes the limit, so that a small sawtooth looks small.
   * @param {GroupSummary} group
   */
  sparkline(group) {
    const line = this.#feed.data?.lines.get(groupKey(group));
    if (!line) return null;
    const peak = peakOf(line.values), top = Math.max(peak ?? 0, group.limit_seconds);
    const x = (/** @type {number} */ i) => (WIDTH * i) / Math.max(line.points - 1, 1);
    const y = (/** @type {number} */ lag) => HEIGHT - 2 - ((HEIGHT - 4) * lag) / top;
    const blanks = gapsIn(line.values.map((value) => value === null)).map(([from, to]) => `M${x(from).toFixed(1)} ${y(0)}H${x(to - 1).toFixed(1)}`);
    return svg("svg", {
      class: "sparkline", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img",
      "aria-label": `The peak of the last ${duration(this.span)} is ${peak === null ? "unknown" : seconds(peak)}`,
    },
    svg("path", { class: "area", d: linePath(line.values, x, y, y(0)) }),
    svg("path", { class: "limit", d: `M0 ${y(group.limit_seconds).toFixed(1)}H${WIDTH}` }),
    svg("path", { class: "blank", d: blanks.join("") }),
    svg("path", { class: "line", d: linePath(line.values, x, y) }));
  }
}
