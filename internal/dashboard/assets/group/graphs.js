// The lag graph and the rate graph, which share a range and a cursor.

import { go, parameter } from "../address.js";
import { Chart } from "../chart/chart.js";
import { heatLegend, lagHeatMap } from "../chart/heatmap.js";
import { lagLines } from "../chart/lines.js";
import { hatching } from "../chart/marks.js";
import { rateLines } from "../chart/rates.js";
import { html, svg, update } from "../dom.js";
import { count, duration, number, partitionName, SECOND } from "../format.js";
import { button, empty, heading, notice } from "../widgets.js";
import { culpritsOf } from "./culprits.js";
import { chosenRange, fixedRange, rangePicker, scaleRange } from "./range.js";

/** @import { Controls } from "../chart/chart.js" */
/** @import { Feed } from "../feed.js" */
/** @import { Culprits } from "./culprits.js" */
/** @import { Past } from "./past.js" */

const MOST_LINES = 32;

export class Graphs {
  /** @type {Past | null} */
  #past = null;
  /** @type {Controls} */
  #controls = {
    point: (cursor) => [this.#lag, this.#rates].forEach((chart) => chart.showCursor(cursor)),
    zoom: (from, to) => go(fixedRange(from, to)),
    scale: (factor, around) => this.#past && scaleRange(this.#past, factor, around),
  };
  #lag = new Chart("Lag by partition", this.#controls);
  #rates = new Chart("Input against consume rate", this.#controls);
  #aboveLag = html("div");
  #belowLag = html("div");
  #aboveRates = html("div");
  #rateSection = html("div", "rates", this.#aboveRates, this.#rates.element);
  element = html("section", "card graphs", hatching(), this.#aboveLag, this.#lag.element, this.#belowLag, this.#rateSection);

  /**
   * @param {Feed<Past>} feed
   * @param {Finding[]} findings the present ones
   */
  draw(feed, findings) {
    const past = (this.#past = feed.data), range = chosenRange(), chosen = parameter("partition"), view = parameter("view");
    const heat = view === "heat" || (view !== "lines" && (past?.series.partitions.length ?? 0) > MOST_LINES);
    this.element.ariaBusy = String(past !== null && JSON.stringify(past.range) !== JSON.stringify(range));
    this.#rateSection.hidden = !past;
    update(this.#aboveLag,
      heading("Lag by partition", [
        html("div", { class: "segments", role: "group", "aria-label": "View" },
          button("Lines", () => go({ view: "lines" }), !heat), button("Heat map", () => go({ view: "heat" }), heat)),
        rangePicker(range.kind === "fixed" ? range : past),
      ]),
      range.kind === "auto" && range.unreadable && notice("warn", "The range in this link cannot be shown.", "Choose one above."),
      feed.error ? notice("warn", past ? "The graph is not updating:" : "There is no graph:", `${feed.error}.`) : !past && empty("Loading…"));
    if (!past) {
      this.#lag.show(null);
      update(this.#belowLag);
      return;
    }

    const width = this.#aboveLag.clientWidth, culprits = culpritsOf(past, findings, chosen);
    const single = past.series.partitions.find((p) => partitionName(p) === chosen);
    this.#lag.show((heat ? lagHeatMap : lagLines)(past, culprits, width));
    update(this.#belowLag, legend(past, culprits, heat), caveats(past));
    update(this.#aboveRates, heading(`Input and consume rate${single ? ` of ${chosen}` : ""}`, single && button("Show the whole group", () => go({ partition: null }))));
    this.#rates.show(rateLines(past, single ?? past.series, width));
  }
}

/**
 * @param {Past} past
 * @param {Culprits} culprits
 * @param {boolean} heat
 */
function legend(past, culprits, heat) {
  const entry = (/** @type {SVGElement} */ sample, /** @type {string} */ text) => html("span", "", svg("svg", { width: 22, height: 12, "aria-hidden": "true" }, sample), html("bdi", "", text));
  const line = (/** @type {string} */ className) => svg("path", { class: `line ${className}`, d: "M1 6h20" });
  const patch = (/** @type {string} */ className) => svg("rect", { class: className, width: 22, height: 12, rx: 2 });
  const rest = past.series.partitions.filter((p) => !culprits.labelled.includes(p));
  const named = rest.filter((p) => culprits.named.has(partitionName(p))).length, others = rest.length - named;
  return html("div", "legend",
    heat ? heatLegend(past.series) : [
      culprits.labelled.map((p, rank) => entry(line(`culprit rank${rank}`), partitionName(p))),
      named > 0 && entry(line("named"), `${number(named)} more affected`),
      others > 0 && entry(line(""), count(others, culprits.labelled.length > 0 ? "other partition" : "partition")),
      entry(line("limit"), "Limit"),
    ],
    past.deploys.length > 0 && entry(svg("g", "deploy", svg("path", { class: "pole", d: "M8 0v12" }), svg("path", { class: "flag", d: "M8 0l7 4-7 4z" })), "Deploy"),
    past.rebalances.length > 0 && entry(patch("rebalance"), "Rebalance"),
    entry(patch("gap"), "Unknown"),
    html("span", "hint", "Drag to zoom"), html("span", "hint keys", "← → read values · Shift selects · Enter zooms in · − zooms out"));
}

/** @param {Past} past */
function caveats({ series, step, truncated }) {
  const notes = [
    step > 10 * SECOND && `Each point is the peak of ${duration(step)}.`,
    series.partitions_omitted > 0 && `These are the worst ${number(series.partitions.length)} of ${number(series.partitions.length + series.partitions_omitted)} partitions.`,
    truncated && "Only the latest markers are shown: zoom in for earlier ones.",
    series.damaged_blocks > 0 && "Some of the stored history is damaged, and shows as unknown.",
  ].filter(Boolean);
  return notes.length > 0 && html("p", "footnote", notes.join(" "));
}
