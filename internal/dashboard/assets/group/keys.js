// What makes a partition hot: its input beside its siblings', and the keys in it.

import { html, svg } from "../dom.js";
import { count, moment, number, operand, partitionName, rate } from "../format.js";
import { empty, heading } from "../widgets.js";

const SIBLINGS = 6;

/**
 * The hottest of the partitions that a finding calls hot.
 * @param {GroupReport} report
 */
export function hottest(report) {
  const blamed = new Set(report.findings.find((f) => f.cause === "hot_partition")?.partitions.map(partitionName));
  return busiestFirst(report.partitions).find((flow) => blamed.has(partitionName(flow)));
}

/** @param {Flow[]} flows */
function busiestFirst(flows) {
  return flows.toSorted((a, b) => (b.input_rate ?? -1) - (a.input_rate ?? -1));
}

/**
 * @param {Flow} hot
 * @param {GroupReport} report
 * @param {GroupLag} lag
 */
export function keyView(hot, report, lag) {
  const name = partitionName(hot), sample = lag.key_samples.find((s) => partitionName(s) === name);
  const siblings = busiestFirst(report.partitions.filter((flow) => flow.topic === hot.topic)), most = siblings[0].input_rate || 1;
  return [
    heading(`Keys of ${name}`, html("code", "command", `keepup keys --suggest ${operand(hot.topic)}`)),
    html("div", "spreads",
      html("figure", "",
        html("figcaption", "", `Input of the busiest of ${count(siblings.length, "partition")}`),
        bars(siblings.slice(0, SIBLINGS).map((flow) => ({ label: partitionName(flow), share: (flow.input_rate ?? 0) / most, value: rate(flow.input_rate), hot: flow === hot })))),
      html("figure", "", sample ? keyShares(sample) : empty("No keys have been sampled yet. That takes a backlog, Read on the topic, and a server without --no-read."))),
  ];
}

/** @param {KeySample} sample */
function keyShares(sample) {
  const rest = sample.records - sample.keyless - sample.top_keys.reduce((sum, key) => sum + key.records, 0);
  const parts = [
    ...sample.top_keys.map(({ key, records }, i) => ({ label: key || `Key ${i + 1}`, records, hot: i === 0 })),
    { label: count(sample.distinct_keys - sample.top_keys.length, "other key"), records: rest, hot: false },
    { label: "No key", records: sample.keyless, hot: false },
  ].filter((part) => part.records > 0);
  return [
    html("figcaption", "", `Share of its latest ${number(sample.records)} records, at ${moment(Date.parse(sample.time))}`),
    bars(parts.map((part) => ({ ...part, share: part.records / sample.records, value: `${number(Math.round(1000 * part.records / sample.records) / 10)}%` }))),
  ];
}

/** @param {{label: string, share: number, value: string, hot: boolean}[]} items */
function bars(items) {
  return html("ul", "bars", items.map((item) => html("li", item.hot ? "hot" : "",
    html("bdi", { title: item.label }, item.label),
    svg("svg", { "aria-hidden": "true" }, svg("rect", { width: `${(100 * item.share).toFixed(1)}%`, height: "100%", rx: 2 })),
    html("span", "", item.value))));
}
