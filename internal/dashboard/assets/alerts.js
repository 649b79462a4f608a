// Alerts that are firing, the mutes, and alerts that have ended.

import { groupLink } from "./address.js";
import { get, now } from "./api.js";
import { html, update } from "./dom.js";
import { Feed } from "./feed.js";
import { count, duration, MINUTE, moment, number, SECOND, spaced } from "./format.js";
import { fixedRange } from "./group/range.js";
import { icon } from "./icons.js";
import { askForMute, Mutes } from "./mutes.js";
import { alertTag, severityBadge } from "./verdict.js";
import { button, empty, heading, notice, shortened, table } from "./widgets.js";

/** @import { Host, Page, World } from "./main.js" */

/** @type {Record<string, string>} Only the first is good news. */
const endings = { recovered: "Recovered", gone: "The group or topic is gone", unwatched: "No longer watched", handed_over: "Became another alert" };

/**
 * @param {Host} host
 * @returns {Page}
 */
export function alertsPage(host) {
  /** @type {Feed<AlertList>} */
  const past = new Feed(host.draw);
  const mutes = new Mutes(host.poll);

  return {
    async poll() {
      past.ask([], (signal) => get("history/alerts", { limit: 500 }, signal), () => 3 * SECOND);
      await mutes.load();
    },

    draw(world) {
      const firing = world.alerts.filter((a) => a.state === "firing").length, muted = world.alerts.filter((a) => a.state === "firing" && a.muted).length;
      const answer = world.stale ? "Alerts are unknown" : firing > 0 ? `${count(firing, "alert")} ${firing === 1 ? "is" : "are"} firing` : "No alert is firing";
      const receivers = world.status.receivers.map((r) => r.receiver).filter((name) => name !== "heartbeat").join(", ");
      update(host.main,
        html("div", "headline", html("h1", "", answer), html("p", "", muted > 0 && `${number(muted)} muted. `, receivers ? `Receivers: ${receivers}.` : "No receiver is configured, so no one is notified.")),
        html("section", { class: "card flush", id: "open" }, heading("Firing and pending"), openAlerts(world, host.poll)),
        html("section", { class: "card flush", id: "mutes" },
          heading("Mutes", button("New mute", () => askForMute({ group: "" }, host.poll))), mutes.table()),
        html("section", { class: "card flush", id: "past" }, heading("Past"), pastAlerts(past, world)));
      return answer;
    },
  };
}

/**
 * @param {Alert} alert
 * @param {World} world
 */
function subject(alert, world) {
  const cause = alert.findings.at(0), since = Date.parse(alert.since);
  const end = alert.resolved_at ? Date.parse(alert.resolved_at) : null, margin = Math.max(((end ?? since) - since) / 2, 5 * MINUTE);
  const link = alert.group === undefined
    ? html("a", { class: "name", href: `./?${new URLSearchParams({ cluster: alert.cluster })}` }, `Cluster ${alert.cluster}`)
    : html("a", { class: "name", href: groupLink(alert.cluster, alert.group, end ? fixedRange(since - margin, Math.min(end + margin, now())) : {}) }, alert.group);
  return {
    who: [link, html("span", "sub", alert.groups ? count(alert.groups.length, "group") : alert.group !== undefined && world.status.clusters.length > 1 && alert.cluster)],
    what: [html("span", "", alert.summary), html("span", "sub", cause && !alert.summary.includes(cause.summary) && cause.summary,
      !end && [" ", html("a", { href: `runbook#${runbookEntry(alert)}` }, "Runbook")])],
  };
}

/**
 * The entry that the alert's notifications link to.
 * @param {Alert} alert
 */
function runbookEntry({ rules, findings }) {
  if (rules.includes("partitions_offline")) return "partition_offline";
  return rules[0] === "blind" ? "unknown" : findings.find((f) => f.severity !== "info")?.cause ?? "behind";
}

/**
 * @param {World} world
 * @param {() => void} changed
 */
function openAlerts(world, changed) {
  if (world.alerts.length === 0) return empty(world.stale ? "Not known." : "None.");
  const urgency = (/** @type {Alert} */ a) => 4 * Number(a.state === "firing") + 2 * Number(!a.muted) + Number(a.severity === "critical");
  const { shown, toggle } = shortened(world.alerts.toSorted((a, b) => urgency(b) - urgency(a) || Date.parse(b.since) - Date.parse(a.since)), 50, "alerts");
  return [table("alerts", ["Alert", "State", "What", "For", "#Action"], shown.map((alert) => {
    const { who, what } = subject(alert, world), since = Date.parse(alert.since);
    return {
      key: alert.id,
      cells: [
        who, [severityBadge(alert.severity), alertTag([alert]) ?? html("span", "tag", icon("stale"), "Pending")], what,
        [duration(now() - since), html("span", "sub", `since ${moment(since)}`)],
        !alert.muted && button("Mute", () => askForMute(alert, changed)),
      ],
    };
  })), toggle];
}

/**
 * @param {Feed<AlertList>} past
 * @param {World} world
 */
function pastAlerts({ data, error }, world) {
  const problem = error && notice("warn", "Past alerts cannot be read:", `${error}.`);
  if (!data) return problem ?? empty("Loading…");
  const { shown, toggle } = shortened(data.alerts.filter((a) => a.resolved_at), 20, "past");
  if (shown.length === 0) return problem ?? empty(data.truncated ? "The latest 500 alerts are all still firing." : "No alert has ended yet.");
  return [problem, table("alerts", ["Alert", "Ending", "What", "Lasted"], shown.map((alert) => {
    const { who, what } = subject(alert, world), since = Date.parse(alert.since), ending = alert.ending ?? "ended", tone = ending === "recovered" ? "ok" : "inactive";
    return {
      key: alert.id,
      cells: [
        who, html("span", `badge ${tone}`, icon(tone), endings[ending] ?? spaced(ending)), what,
        [duration(Date.parse(alert.resolved_at ?? "") - since), html("span", "sub", `from ${moment(since)}`)],
      ],
    };
  })), toggle, data.truncated && html("p", "footnote", "Earlier ones are in the API, at history/alerts.")];
}
