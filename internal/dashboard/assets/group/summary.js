// The top of a group's page: how it stands now, and why.

import { groupLink } from "../address.js";
import { html } from "../dom.js";
import { count, number, rate, seconds } from "../format.js";
import { icon } from "../icons.js";
import { catchUpWords, lagWords } from "../verdict.js";
import { meter, notice } from "../widgets.js";
import { findingCard } from "./findings.js";

/** @import { Refusal } from "../api.js" */
/** @import { Content } from "../dom.js" */
/** @import { Standing } from "../verdict.js" */

/**
 * @param {GroupReport} report
 * @param {Standing} standing
 * @param {boolean} stale
 */
export function summary(report, standing, stale) {
  return [
    figures(report, standing, stale),
    !report.complete && notice("warn", report.lag_seconds === null ? "Its lag is unknown:" : "Not everything is known:", `${report.reason ?? "some partitions were not measured"}.`),
    report.findings.map((finding, i) => findingCard(finding, i === 0)),
    report.findings.length === 0 && !stale && noFinding(report, standing),
  ];
}

/**
 * @param {GroupReport} r
 * @param {Standing} standing
 * @param {boolean} stale
 */
function figures(r, standing, stale) {
  const figure = (/** @type {string} */ name, /** @type {string} */ value, /** @type {Content} */ detail, className = "") =>
    html("div", className, html("dt", "", name), html("dd", "", html("strong", "", value), html("span", "sub", detail)));
  const forecast = [
    r.limit_in_seconds !== null && r.status !== "behind" && `over the limit in about ${seconds(r.limit_in_seconds)}`,
    r.retention_in_seconds !== null && (r.retention_in_seconds > 0 ? `records are deleted in ${seconds(r.retention_in_seconds)}` : "records are being lost"),
  ];
  const needed = r.members_needed !== null && r.members_needed !== r.members && `${r.members_needed === r.partitions.length ? "at least " : ""}${number(r.members_needed)} needed`;
  return html("dl", "card figures",
    figure(stale ? "Last known lag" : "Lag", lagWords(r), [meter(r.lag_seconds, r.limit_seconds), `limit ${seconds(r.limit_seconds)}`], `lag ${stale ? "" : standing}`),
    figure("Catch-up", stale ? "Unknown" : catchUpWords(r), forecast.filter(Boolean).join(", "), "outlook"),
    figure("Input", rate(r.input_rate), r.partitions.length > 0 && `on ${count(r.partitions.length, "partition")}`),
    figure("Consumed", rate(r.consume_rate), r.input_rate && r.consume_rate !== null ? `${number(Math.round((100 * r.consume_rate) / r.input_rate))}% of input` : null),
    figure("Members", number(r.members), needed));
}

/**
 * @param {GroupReport} report
 * @param {Standing} standing
 */
function noFinding(report, standing) {
  if (standing === "unknown") return null;
  const words = {
    ok: "Within its limit, and no fault found.", warning: "Within its limit again. Its alert ends once that has lasted.",
    behind: "Over its limit, and no cause found yet.", inactive: "It has no members, and has not been seen to commit.",
  }[standing];
  return html("section", `card finding plain ${standing}`,
    html("p", "", icon(standing), html("strong", "", words), html("span", "sub", `From ${seconds(report.watched_seconds)} of watching.`)),
    report.too_short_to_tell.length > 0 && html("details", "", html("summary", "", "What a longer watch would settle"),
      html("ul", "", report.too_short_to_tell.map((question) => html("li", "", question)))));
}

/**
 * Stands in for the summary when the server cannot give the group.
 * @param {Refusal} refusal
 * @param {string} group
 * @param {ClusterStatus[]} clusters
 */
export function absence(refusal, group, clusters) {
  if (refusal.status !== 400) return notice("warn", "This group's lag is unknown:", `${refusal.message}.`);
  return notice("warn", "Several clusters have a group of this name. Choose one:",
    clusters.map((c) => [html("a", { href: groupLink(c.cluster, group) }, c.cluster), " "]));
}
