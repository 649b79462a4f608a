// How a group stands, in a word and in a few words.

import { html } from "./dom.js";
import { seconds, spaced } from "./format.js";
import { icon } from "./icons.js";

/** Worst first. */
export const STANDINGS = /** @type {const} */ (["behind", "unknown", "warning", "ok", "inactive"]);

/** @typedef {typeof STANDINGS[number]} Standing */

/** @type {Record<Standing, string>} */
export const STANDING_WORDS = { behind: "Behind", unknown: "Unknown", warning: "Warning", ok: "Healthy", inactive: "Inactive" };

/** @type {Record<Severity, {tone: "behind" | "warning" | "info", word: string}>} */
export const SEVERITIES = { critical: { tone: "behind", word: "Critical" }, warning: { tone: "warning", word: "Warning" }, info: { tone: "info", word: "Note" } };

/**
 * @param {Verdict} group
 * @param {BriefFinding | null | undefined} finding its first
 * @param {Alert[]} alerts its own; one that fires is never tucked away as inactive, or called healthy
 * @returns {Standing}
 */
export function standingOf(group, finding, alerts) {
  const firing = alerts.some((a) => a.state === "firing");
  if (group.inactive && !firing) return "inactive";
  if (group.status !== "ok") return group.status === "behind" ? "behind" : "unknown";
  return firing || (finding && finding.severity !== "info") ? "warning" : "ok";
}

/**
 * @param {Standing} standing
 * @param {boolean} stale
 */
export function badge(standing, stale) {
  const tone = stale ? "stale" : standing;
  return html("span", `badge ${tone}`, icon(tone), stale ? "Stale" : STANDING_WORDS[standing]);
}

/** @param {Severity} severity */
export function severityBadge(severity) {
  const { tone, word } = SEVERITIES[severity] ?? SEVERITIES.warning;
  return html("span", `badge ${tone}`, icon(tone), word);
}

/** @type {Record<string, string>} */
const causes = {
  deploy_rebalance: "Rebalances from a deploy",
  partition_ceiling: "At its partition ceiling",
  slow_consumers: "Too few or too slow consumers",
  burst: "Burst of input",
  backpressure: "Paused for its downstream",
  retention_risk: "Close to losing records",
  retention_loss: "Records lost to retention",
};

/** @param {string} cause */
export function causeWords(cause) {
  return causes[cause] ?? spaced(cause);
}

/** @param {Verdict} group */
export function lagWords(group) {
  return (group.complete || group.lag_seconds === null ? "" : "≥") + seconds(group.lag_seconds);
}

/** @param {Verdict} group */
export function catchUpWords(group) {
  if (group.trend === "not_gaining") return "Not catching up";
  if (group.trend === "keeping_up" && group.complete) return "Keeping up";
  if (group.trend === "catching_up" && group.catch_up_seconds !== null) return `In about ${seconds(group.catch_up_seconds)}`;
  return "Unknown";
}

/**
 * Returns a way to look up a group's own alerts.
 * @param {Alert[]} alerts
 */
export function alertsByGroup(alerts) {
  /** @type {Map<string, Alert[]>} */
  const index = new Map();
  for (const alert of alerts) {
    for (const group of alert.group === undefined ? (alert.groups ?? []) : [alert.group]) {
      const key = groupKey({ cluster: alert.cluster, group });
      index.set(key, [...(index.get(key) ?? []), alert]);
    }
  }
  return (/** @type {Verdict} */ group) => index.get(groupKey(group)) ?? [];
}

/** @param {{cluster: string, group: string}} of */
export function groupKey(of) {
  return JSON.stringify([of.cluster, of.group]);
}

/** @param {Alert[]} alerts a group's own */
export function alertTag(alerts) {
  const firing = alerts.filter((a) => a.state === "firing");
  if (firing.length === 0) return null;
  return firing.every((a) => a.muted) ? html("span", "tag", icon("muted"), "Muted") : html("span", "tag firing", icon("bell"), "Firing");
}
