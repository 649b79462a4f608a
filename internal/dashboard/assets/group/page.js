// One group: how it stands and why, then its past, then its parts.

import { addressWith, parameter } from "../address.js";
import { get, now, Refusal } from "../api.js";
import { html, update, visible } from "../dom.js";
import { Feed } from "../feed.js";
import { SECOND } from "../format.js";
import { icon } from "../icons.js";
import { askForMute, Mutes } from "../mutes.js";
import { alertsByGroup, alertTag, badge, lagWords, standingOf } from "../verdict.js";
import { openForm } from "../widgets.js";
import { Graphs } from "./graphs.js";
import { hottest, keyView } from "./keys.js";
import { deadLetterTable } from "./letters.js";
import { PastLoader } from "./past.js";
import { chosenRange, fixedRange } from "./range.js";
import { absence, summary } from "./summary.js";
import { memberTable, partitionTable } from "./tables.js";
import { timeline } from "./timeline.js";

/** @import { Host, Page } from "../main.js" */
/** @import { Past } from "./past.js" */

/**
 * @param {Host} host
 * @returns {Page}
 */
export function groupPage(host) {
  const subject = { cluster: parameter("cluster"), group: parameter("group") ?? "" };
  const graphs = new Graphs(), loader = new PastLoader(), mutes = new Mutes(host.poll);
  /** @type {Feed<Past>} */
  const past = new Feed(host.draw);
  const title = html("div", "headline subject"), top = html("div", "stack");
  const partitions = html("section", "card flush"), members = html("section", "card flush"), events = html("section", "card flush");
  const keys = html("section", "card flush hot-keys"), letters = html("section", "card flush");
  const parts = html("div", { class: "stack", hidden: true }, graphs.element, keys, letters, partitions, html("div", "pair", members, events));
  host.main.append(title, top, parts);

  /** @type {{report: GroupReport, lag: GroupLag} | null} */
  let present = null;
  /** @type {Refusal | null} */
  let refusal = null;
  let copied = false;

  /** The link holds the range still, so that it shows the incident and not whatever came after. */
  async function share() {
    const range = chosenRange(), span = range.kind === "last" ? { from: now() - range.span, to: now() } : range.kind === "auto" && past.data;
    const link = addressWith({ cluster: subject.cluster, ...(span && fixedRange(span.from, span.to)) });
    try {
      await navigator.clipboard.writeText(link);
    } catch {
      // Browsers have no clipboard for a page on plain HTTP.
      openForm("Copy this link", "Done", [html("code", "command", link)], () => null);
      return;
    }
    const say = (/** @type {boolean} */ done) => {
      copied = done;
      host.draw();
    };
    say(true);
    setTimeout(say, 2 * SECOND, false);
  }

  return {
    async poll(status) {
      try {
        const [report, lag] = await Promise.all([get("why", subject), get("lag", subject)]);
        [present, refusal, subject.cluster] = [{ report, lag }, null, report.cluster];
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        [present, refusal] = [null, error];
      }
      if (present) await mutes.load({ cluster: present.report.cluster, group: subject.group });
      const range = chosenRange(), interval = SECOND * Math.max(...status.clusters.map((c) => c.interval_seconds));
      const shape = { interval, partitions: present?.lag.partitions.length ?? 0, rebalancing: /Rebalance|Assigning|Reconciling/.test(present?.lag.state ?? "") };
      past.ask([range], (signal) => loader.load(subject, range, shape, signal), ({ live, step }) => (live ? Math.min(step / 2, 30 * SECOND) : 60 * SECOND));
    },

    draw(world) {
      const report = present?.report, alerts = report ? alertsByGroup(world.alerts)(report) : [];
      const standing = report ? standingOf(report, report.findings[0], alerts) : "unknown", { cluster } = subject;
      update(title,
        html("nav", { class: "crumbs", "aria-label": "Breadcrumb" }, html("a", { href: "./" }, "Groups"),
          cluster && html("a", { href: `./?${new URLSearchParams({ cluster })}` }, cluster)),
        html("div", "title", html("h1", "", subject.group || '""'), badge(standing, world.stale), !world.stale && alertTag(alerts)),
        html("div", "actions",
          html("button", { type: "button", onclick: () => askForMute(subject, host.poll) }, icon("muted"), "Mute"),
          html("button", { type: "button", onclick: share, "aria-live": "polite" }, icon(copied ? "ok" : "link"), copied ? "Copied" : "Copy link")));
      update(top, report && mutes.banners(), report ? summary(report, standing, world.stale) : refusal && absence(refusal, subject.group, world.status.clusters));

      // A group that Kafka no longer shows may still have a past.
      parts.hidden = !present && !past.data;
      partitions.hidden = members.hidden = !present;
      graphs.draw(past, report?.findings ?? []);
      update(partitions, present && partitionTable(present.report, present.lag, () => graphs.element.scrollIntoView({ block: "nearest" })));
      const hot = report && hottest(report), deadLetters = present?.lag.dead_letters ?? [];
      [keys.hidden, letters.hidden] = [!hot, deadLetters.length === 0];
      update(keys, present && hot && keyView(hot, present.report, present.lag));
      update(letters, deadLetters.length > 0 && deadLetterTable(subject.group, deadLetters));
      update(members, present && memberTable(present.report, present.lag));
      update(events, timeline(past.data));
      return visible(subject.group) + (report && report.lag_seconds !== null && !world.stale ? ` is ${lagWords(report)} behind` : "");
    },
  };
}
