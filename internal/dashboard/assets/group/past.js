// Loads what happened to a group in a range.

import { get, now } from "../api.js";
import { withoutPending } from "../chart/columns.js";
import { HOUR, MINUTE, SECOND } from "../format.js";

/** @import { TimeRange } from "./range.js" */

/**
 * @typedef {object} Past
 * @property {TimeRange} range that was asked for
 * @property {number} from
 * @property {number} to
 * @property {boolean} live it reaches the present
 * @property {Series} series
 * @property {number} start of the first point's step
 * @property {number} step
 * @property {number} points how many are due; the last may still be waiting for their sweep
 * @property {GroupEvent[]} deploys the latest first
 * @property {{from: number, to: number}[]} rebalances
 * @property {GroupEvent[]} events of every kind
 * @property {FindingSpan[]} findings
 * @property {boolean} truncated there are earlier markers than these
 */

const MOST_PARTITIONS = 200;

export class PastLoader {
  /** @type {number | null} when the last hour's history begins */
  #begins = null;

  /**
   * The automatic range is the last hour, less the part of it before the history begins.
   * @param {TimeRange} range
   */
  #bounds(range) {
    if (range.kind === "fixed") return range;
    const to = Math.round(now()), known = this.#begins === null ? HOUR : to - this.#begins;
    return { from: to - (range.kind === "last" ? range.span : Math.min(Math.max(known, MINUTE), HOUR)), to };
  }

  /**
   * @param {{cluster: string | null, group: string}} subject
   * @param {TimeRange} range
   * @param {{interval: number, partitions: number, rebalancing: boolean}} present
   * @param {AbortSignal} signal
   * @returns {Promise<Past>}
   */
  async load(subject, range, present, signal) {
    const { from, to: wantedTo } = this.#bounds(range), to = Math.min(wantedTo, Math.round(now()));
    const query = { ...subject, from: new Date(from).toISOString(), to: new Date(to).toISOString() };
    // Each kind has its own limit, so that members coming and going cannot push a deploy off the graph.
    const events = (/** @type {string} */ kind, /** @type {number} */ limit) => get("history/events", { ...query, kind, limit }, signal);
    const [series, changes, rebalances, members, { findings }] = await Promise.all([
      get("history/series", { ...query, points: present.partitions > 48 ? 241 : 721, partitions: MOST_PARTITIONS }, signal),
      events("deploy,offset_reset,partitions_added", 500), events("rebalance", 1000), events("member_joined,member_left", 200),
      get("history/findings", { ...query, limit: 100 }, signal),
    ]);
    const start = Date.parse(series.times[0]), step = series.step_seconds * SECOND, live = wantedTo > now() - 2 * present.interval - 5 * SECOND;

    // The limit is stored with every sweep, also one that measured nothing.
    const first = series.limit_seconds.findIndex((limit) => limit !== null), begins = start + first * step;
    if (range.kind === "auto" && first > 0 && begins > (this.#begins ?? 0) && to - from > MINUTE) {
      this.#begins = begins;
      return this.load(subject, range, present, signal);
    }
    // A range that stands still cuts its last step short, perhaps before that step's sweep.
    const points = withoutPending(series.limit_seconds, live ? Math.ceil(present.interval / step) + 1 : 1).length;
    return {
      range, from, to, live, series, start, step, points: Math.max(points, 1), findings,
      deploys: changes.events.filter((e) => e.kind === "deploy"),
      rebalances: rebalances.events.map((e, i) => ({ from: Date.parse(e.time), to: !e.until && i === 0 && present.rebalancing ? to : Date.parse(e.until ?? e.time) })),
      events: [...changes.events, ...rebalances.events, ...members.events],
      truncated: Boolean(changes.truncated || rebalances.truncated),
    };
  }
}
