// What surrounds every page: the sections, whether it is live, and what the monitor cannot see or do.

import { now } from "./api.js";
import { byId, html, update } from "./dom.js";
import { count, duration, moment, number, timeZone } from "./format.js";
import { icon } from "./icons.js";
import { notice } from "./widgets.js";

/** @import { World } from "./main.js" */

/**
 * @param {string} section
 * @param {World | null} world null before the first answer
 * @param {string | null} problem with the server
 * @param {number | null} heardAt
 */
export function drawShell(section, world, problem, heardAt) {
  const firing = world?.alerts.filter((a) => a.state === "firing" && !a.muted).length ?? 0;
  document.body.classList.toggle("stale", problem !== null || Boolean(world?.stale));
  update(byId("sections"),
    html("a", { href: "./", "aria-current": section !== "alerts" && "page" }, "Groups"),
    html("a", { href: "alerts", "aria-current": section === "alerts" && "page" }, "Alerts",
      firing > 0 && html("span", "tally", number(firing), html("span", "unseen", " firing"))),
    html("a", { href: "runbook" }, "Runbook"));
  update(byId("pulse"), pulse(world, problem));
  update(byId("announcer"), problem && "No contact with the server. The page is out of date.");
  update(byId("notices"), problem ? lostContact(problem, heardAt) : world && faults(world.status));
  update(byId("footer"), world && [
    html("span", "", `Keepup ${world.status.version}`), html("span", "", `Times are in ${timeZone}`),
    html("a", { href: "api/v1/openapi.yaml" }, "API"), html("a", { href: "metrics" }, "Metrics"),
  ]);
}

/**
 * @param {World | null} world
 * @param {string | null} problem
 */
function pulse(world, problem) {
  if (problem) return html("span", "pulse behind", icon("behind"), "No contact");
  if (!world || world.stale) return html("span", "pulse", world ? "Updating" : "Connecting");
  const { clusters } = world.status, blind = clusters.filter((c) => !c.fresh).length;
  if (blind > 0) return html("span", "pulse unknown", icon("unknown"), blind === clusters.length ? "Not measuring" : "Partly live");
  const oldest = Math.min(...clusters.map((c) => Date.parse(c.last_sweep ?? "")));
  return html("span", "pulse ok", icon("live"), "Live", html("span", "detail", `measured ${moment(oldest)}`));
}

/**
 * @param {string} problem
 * @param {number | null} heardAt
 */
function lostContact(problem, heardAt) {
  const age = heardAt === null ? "Nothing is known." : `This page is ${duration(Date.now() - heardAt)} old, from ${moment(heardAt)}. Lag now is unknown.`;
  return notice("bad", `No contact with Keepup: ${problem}.`, `${age} Trying again.`);
}

/** @param {ServerStatus} status */
function faults(status) {
  return [
    ...status.clusters.map(clusterFault),
    !status.history.ok && notice("warn", "History is not being kept.", status.history.error),
    !status.config.ok && notice("warn", "The changed config was refused, and the old one stands.", status.config.error),
    ...status.receivers.map((r) => !r.ok && notice("warn", `Notifications to ${r.receiver} are failing.`, r.error)),
    ...status.warnings.map((warning) => notice("warn", "Check the config:", `${warning}.`)),
  ];
}

/** @param {ClusterStatus} c */
function clusterFault(c) {
  if (!c.fresh && c.sweeps === 0) return notice("warn", `Cluster ${c.cluster} has not been measured yet.`, "Its lag is unknown.");
  if (!c.fresh) {
    const last = c.last_sweep ? `It was last measured ${duration(now() - Date.parse(c.last_sweep))} ago` : "It has never been measured";
    return notice("bad", `Cluster ${c.cluster} is not being measured, so its lag is unknown.`, `${last}: ${c.error}`);
  }
  const shown = c.errors.slice(0, 20);
  return c.errors.length > 0 && html("details", { class: "notice warn", "data-key": c.cluster },
    html("summary", "", html("strong", "", `Cluster ${c.cluster} is not seen in full: ${count(c.errors.length, "error")}.`)),
    html("ul", "", shown.map((e) => html("li", "", e.group && html("bdi", "", `${e.group}: `), e.message)),
      shown.length < c.errors.length && html("li", "", html("a", { href: "api/v1/status" }, "All of them"))));
}
