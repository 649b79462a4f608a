// What happened in the range of the graph, the latest first.

import { html } from "../dom.js";
import { duration, iso, moment, seconds } from "../format.js";
import { icon } from "../icons.js";
import { causeWords, SEVERITIES } from "../verdict.js";
import { empty, heading, shortened } from "../widgets.js";
import { withCommands } from "./findings.js";

/** @import { Content } from "../dom.js" */
/** @import { IconName } from "../icons.js" */
/** @import { Past } from "./past.js" */
/** @typedef {{key: string, time: number, icon: IconName, content: Content}} Entry */

/** @type {Record<string, IconName>} */
const icons = { deploy: "deploy", rebalance: "rebalance", member_joined: "member", member_left: "member", offset_reset: "warning" };

/** @param {Past | null} past */
export function timeline(past) {
  if (!past) return [heading("Timeline"), empty("The history is not at hand.")];
  const entries = [...past.findings.map(ofFinding), ...past.events.map(ofEvent)].sort((a, b) => b.time - a.time);
  const { shown: latest, toggle } = shortened(entries, 10, "events");
  // A deploy's own rebalances, joins and departures would push it out of the short list.
  const shown = [...latest, ...entries.slice(latest.length).filter((entry) => entry.icon !== "member" && entry.icon !== "rebalance").slice(0, 4)];
  return [
    heading("Timeline", html("span", "sub", `${moment(past.from)} to ${past.live ? "now" : moment(past.to)}`)),
    entries.length === 0 ? empty("No deploy, rebalance or finding was seen in this range.") : html("ol", "timeline", shown.map((entry) =>
      html("li", { "data-key": entry.key, class: entry.icon }, html("time", { datetime: iso(entry.time) }, moment(entry.time)), icon(entry.icon), html("div", "", entry.content)))),
    toggle,
  ];
}

/**
 * @param {GroupEvent} event
 * @returns {Entry}
 */
function ofEvent(event) {
  return {
    key: event.kind + event.time, time: Date.parse(event.time), icon: icons[event.kind] ?? "info",
    content: event.kind === "deploy" ? [html("strong", "", "Deploy: ", html("bdi", "", event.text)), html("span", "sub", costWords(event.cost))] : event.text,
  };
}

/** @param {GroupEvent["cost"]} cost */
function costWords(cost) {
  if (!cost || cost.peak_lag_seconds === null) return "";
  const peak = seconds(cost.peak_lag_seconds);
  if (cost.recover_seconds === null) return `The lag reached ${peak} and has not recovered.`;
  return cost.recover_seconds === 0 ? `The lag stayed as usual, under ${peak}.` : `The lag peaked at ${peak} and recovered in ${seconds(cost.recover_seconds)}.`;
}

/**
 * @param {FindingSpan} span
 * @returns {Entry}
 */
function ofFinding({ finding, first_seen, last_seen, ended_at, ongoing, worst_severity }) {
  const time = Date.parse(first_seen), lasted = duration(Date.parse(ended_at ?? last_seen) - time);
  return {
    key: finding.cause + first_seen, time, icon: SEVERITIES[worst_severity]?.tone ?? "warning",
    content: html("details", "",
      html("summary", "", html("strong", "", causeWords(finding.cause)), ongoing ? ` for ${lasted} so far` : ended_at ? ` for ${lasted}` : ` for ${lasted}, then out of sight`),
      html("p", "", `${finding.summary} ${finding.explanation}`), html("p", "", withCommands(finding.advice))),
  };
}
