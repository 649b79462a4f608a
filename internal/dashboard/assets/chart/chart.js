// Shows a picture, and lets a pointer or the keyboard read it and zoom into it.

import { html, svg, update } from "../dom.js";

/** @import { Content } from "../dom.js" */
/** @import { Frame } from "./frame.js" */

/**
 * @typedef {object} Picture
 * @property {Frame} frame
 * @property {Content} marks
 * @property {(index: number, pointerY: number | null) => {tip: Content, marks: Content}} read the values at one point
 *
 * @typedef {object} Cursor shared by the charts of a page. It holds times, since the picture slides as it updates.
 * @property {number} time
 * @property {number | null} anchor where the selection began
 * @property {number | null} y of the pointer
 * @property {Chart} chart that it is on
 *
 * @typedef {object} Controls
 * @property {(cursor: Cursor | null) => void} point
 * @property {(from: number, to: number) => void} zoom
 * @property {(factor: number, around?: number) => void} scale
 */

/** A shorter drag, in pixels, is a click. */
const LEAST_DRAG = 8;

export class Chart {
  #marks = svg("svg", { "aria-hidden": "true" });
  #overlay = svg("svg", { class: "overlay", "aria-hidden": "true" });
  #tip = html("div", { class: "tip", hidden: true });
  /** @type {Picture | null} */
  #picture = null;
  /** @type {Cursor | null} */
  #cursor = null;
  #controls;

  /**
   * @param {string} name
   * @param {Controls} controls
   */
  constructor(name, controls) {
    this.#controls = controls;
    this.element = html("div", {
      class: "chart", tabindex: 0, role: "application",
      "aria-label": `${name}. Arrow keys read values. Shift and arrows select, and Enter zooms in. Minus zooms out.`,
    }, this.#marks, this.#overlay, this.#tip);
    this.element.onpointerdown = (event) => this.#press(event);
    this.element.onpointermove = (event) => this.#follow(event, this.#cursor?.anchor ?? null);
    this.element.onpointerup = () => this.#release();
    this.element.onpointercancel = this.element.onblur = () => controls.point(null);
    // A finger leaves as it lifts, and its values should stay to be read.
    this.element.onpointerleave = (event) => event.pointerType === "touch" || controls.point(null);
    this.element.onkeydown = (event) => this.#key(event);
  }

  /** @param {Picture | null} picture */
  show(picture) {
    this.#picture = picture;
    this.element.hidden = !picture;
    if (!picture) return;
    for (const layer of [this.#marks, this.#overlay]) layer.setAttribute("height", String(picture.frame.height));
    update(this.#marks, picture.marks);
    this.showCursor(this.#cursor);
  }

  /** @param {Cursor | null} cursor */
  showCursor(cursor) {
    this.#cursor = cursor;
    const picture = this.#picture;
    this.#tip.hidden = !picture || cursor?.chart !== this;
    if (!picture || !cursor) return update(this.#overlay);

    const { frame } = picture, { past } = frame;
    const index = Math.min(Math.max(Math.floor((cursor.time - past.start) / past.step), 0), past.points - 1), x = frame.middle(index);
    const reading = cursor.chart === this ? picture.read(index, cursor.y) : null;
    const ends = cursor.anchor === null ? null : [frame.x(cursor.anchor), frame.x(cursor.time)];
    update(this.#overlay,
      ends && frame.band("selection", Math.min(...ends), Math.max(...ends)),
      svg("path", { class: "crosshair", d: `M${x} ${frame.top}V${frame.bottom}` }),
      svg("g", "", reading?.marks));
    if (!reading) return;
    this.#tip.ariaLive = cursor.y === null ? "polite" : "off";
    update(this.#tip, reading.tip);
    const room = this.#tip.offsetWidth, left = x + 14 + room > frame.width ? x - 14 - room : x + 14;
    this.#tip.style.translate = `${Math.max(left, 0)}px ${frame.top + 4}px`;
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button !== 0) return;
    this.element.setPointerCapture(event.pointerId);
    this.#follow(event, "here");
  }

  /**
   * @param {PointerEvent} event
   * @param {number | "here" | null} anchor
   */
  #follow(event, anchor) {
    if (!this.#picture) return;
    const box = this.element.getBoundingClientRect(), time = this.#picture.frame.timeAt(event.clientX - box.left);
    this.#controls.point({ time, anchor: anchor === "here" ? time : anchor, y: event.clientY - box.top, chart: this });
  }

  #release() {
    const cursor = this.#cursor, frame = this.#picture?.frame;
    if (!frame || !cursor || cursor.anchor === null) return;
    if (Math.abs(frame.x(cursor.anchor) - frame.x(cursor.time)) < LEAST_DRAG) return this.#controls.point({ ...cursor, anchor: null });
    this.#controls.point(null);
    this.#controls.zoom(Math.min(cursor.anchor, cursor.time), Math.max(cursor.anchor, cursor.time));
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (!this.#picture || event.altKey || event.ctrlKey || event.metaKey) return;
    const { from, to, step } = this.#picture.frame.past, cursor = this.#cursor;
    const here = cursor?.time ?? to, stride = Math.max(step, (to - from) / 100);
    const move = (/** @type {number} */ time) => () => this.#controls.point({
      time: Math.min(Math.max(time, from), to), anchor: event.shiftKey ? (cursor?.anchor ?? here) : null, y: null, chart: this,
    });
    const action = {
      ArrowLeft: move(here - stride), ArrowRight: move(here + stride), Home: move(from), End: move(to),
      Enter: () => this.#release(), Escape: () => this.#controls.point(null),
      "+": () => this.#controls.scale(0.5, cursor?.time), "-": () => this.#controls.scale(2),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
