// The box that a chart is drawn in, and its axes.

import { svg } from "../dom.js";
import { clock, date, DAY, MINUTE, partitionName, SECOND } from "../format.js";

/** @import { Past } from "../group/past.js" */

const CHARACTER_WIDTH = 7;

/** Round durations, in seconds. */
const DURATIONS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

/** @param {number} least */
export function roundNumber(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @param {number} least in seconds */
export function roundDuration(least) {
  return DURATIONS.find((step) => step >= least) ?? 86400 * roundNumber(least / 86400);
}

export class Frame {
  /**
   * @param {Past} past
   * @param {number} width
   * @param {number} height
   * @param {number} top room for the labels of markers
   */
  constructor(past, width, height, top) {
    this.past = past;
    this.width = width;
    this.height = height;
    /** There is no margin for labels on the right. */
    this.narrow = width < 640;
    this.left = 52;
    const longest = Math.max(0, ...past.series.partitions.map((p) => partitionName(p).length));
    /** How many characters a label may have, with its value. */
    this.labelRoom = Math.min(Math.max(longest + 6, 19), Math.max(Math.floor(width / 4 / CHARACTER_WIDTH), 19));
    this.right = width - (this.narrow ? 4 : 17 + this.labelRoom * CHARACTER_WIDTH);
    this.top = top;
    this.bottom = height - 24;
  }

  /** @param {number} time */
  x(time) {
    const { from, to } = this.past;
    return this.left + (this.right - this.left) * Math.min(Math.max((time - from) / (to - from), 0), 1);
  }

  /** @param {number} x */
  timeAt(x) {
    const { from, to } = this.past;
    return from + (to - from) * Math.min(Math.max((x - this.left) / (this.right - this.left), 0), 1);
  }

  /**
   * Where a point's step begins.
   * @param {number} index
   */
  edge(index) {
    return this.x(this.past.start + index * this.past.step);
  }

  /**
   * The middle of a point's step.
   * @param {number} index
   */
  middle = (index) => this.edge(index + 0.5);

  /**
   * The full height between two places.
   * @param {string} className
   * @param {number} from
   * @param {number} to
   */
  band(className, from, to) {
    return svg("rect", { class: className, x: from.toFixed(1), y: this.top, width: Math.max(to - from, 2).toFixed(1), height: this.bottom - this.top });
  }

  /** Ticks fall on round local times. */
  timeAxis() {
    const { from, to } = this.past, step = SECOND * roundDuration(Math.max(1, ((to - from) / SECOND) * (84 / (this.right - this.left))));
    const offset = new Date(to).getTimezoneOffset() * MINUTE, ticks = [];
    for (let time = Math.ceil((from - offset) / step) * step + offset; time <= to; time += step) {
      const label = step >= DAY || clock(time) === "00:00:00" ? date(time) : clock(time).slice(0, step < MINUTE ? 8 : 5), x = this.x(time).toFixed(1);
      ticks.push(svg("path", { class: "baseline", d: `M${x} ${this.bottom}v4` }));
      if (this.x(time) < this.width - 26) ticks.push(svg("text", { x, y: this.height - 6, "text-anchor": "middle" }, label));
    }
    return svg("g", "axis", svg("path", { class: "baseline", d: `M${this.left} ${this.bottom}H${this.right}` }), ticks);
  }

  /**
   * A scale from zero that has room for a value, and its grid.
   * @param {number} highest
   * @param {(least: number) => number} round
   * @param {(value: number) => string} words
   */
  valueAxis(highest, round, words) {
    const top = highest * 1.08, step = round(top / Math.max((this.bottom - this.top) / 42, 3)), ticks = [];
    const y = (/** @type {number} */ value) => this.bottom - ((this.bottom - this.top) * value) / top;
    for (let i = 0; i * step <= top; i++) {
      const at = y(i * step).toFixed(1);
      ticks.push(svg("path", { class: "grid", d: `M${this.left} ${at}H${this.right}` }), svg("text", { x: this.left - 8, y: at, dy: 4, "text-anchor": "end" }, words(i * step)));
    }
    return { y, top, axis: svg("g", "axis", ticks) };
  }

  /**
   * Names lines where they end, moved apart so that none overlaps.
   * @param {{y: number, class: string, name: string, value: string}[]} labels
   */
  endLabels(labels) {
    const gap = 16, sorted = labels.toSorted((a, b) => a.y - b.y);
    const places = sorted.map((label) => Math.max(label.y - (this.narrow ? 9 : 0), this.top + 4));
    for (let i = 1; i < places.length; i++) places[i] = Math.max(places[i], places[i - 1] + gap);
    for (let i = places.length - 1; i >= 0; i--) places[i] = Math.min(places[i], (places[i + 1] ?? this.bottom - 5 + gap) - gap);
    const x = this.narrow ? this.right - 28 : this.right + 10;
    return svg("g", "labels", sorted.map((label, i) => svg("text", { class: label.class, x, y: places[i].toFixed(1), dy: 4, "text-anchor": this.narrow && "end" },
      svg("tspan", "named", ending(label.name, this.labelRoom - label.value.length)), ` ${label.value}`)));
  }
}

/**
 * Keeps the end of a long name, where the partition's number is.
 * @param {string} name
 * @param {number} room
 */
export function ending(name, room) {
  const characters = [...name];
  return characters.length <= room ? name : `…${characters.slice(1 - room).join("")}`;
}
