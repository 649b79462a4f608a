// Every group, worst first.

import { go, groupLink, parameter } from "./address.js";
import { get } from "./api.js";
import { html, update } from "./dom.js";
import { compareNames, count, duration, number, rate, seconds } from "./format.js";
import { icon } from "./icons.js";
import { RecentLag } from "./sparklines.js";
import { alertsByGroup, alertTag, badge, catchUpWords, causeWords, groupKey, lagWords, STANDING_WORDS, standingOf, STANDINGS } from "./verdict.js";
import { button, empty, meter, table } from "./widgets.js";

/** @import { Host, Page, World } from "./main.js" */
/** @import { Standing } from "./verdict.js" */
/** @typedef {{group: GroupSummary, standing: Standing, alerts: Alert[]}} Entry */

const ROWS = 50, MOST_GROUPS = 10_000;

/** @type {Record<Standing, string>} */
const meanings = {
  behind: "over the limit", unknown: "not fully measured", warning: "a fault, within the limit", ok: "within the limit", inactive: "no members, no commits",
};

/**
 * @param {Host} host
 * @returns {Page}
 */
export function overviewPage(host) {
  const recent = new RecentLag(host.draw);
  const headline = html("div", "headline"), tiles = html("div", { class: "tiles", role: "group", "aria-label": "Show only" }), list = html("div");
  const search = html("input", { type: "search", placeholder: "Search groups", "aria-label": "Search groups", "aria-keyshortcuts": "/", spellcheck: "false" });
  const clusters = html("select", { "aria-label": "Cluster", hidden: true });
  host.main.append(headline, tiles, html("section", "card flush", html("div", "toolbar", html("label", "search", icon("search"), search, html("kbd", "", "/")), clusters), list));

  search.oninput = () => go({ search: search.value || null, page: null }, "replaceState");
  clusters.onchange = () => go({ cluster: clusters.value || null, page: null });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === search) return;
    event.preventDefault();
    search.focus();
  });

  /** @type {GroupList} */
  let all = { total: 0, groups: [] };
  /** @type {GroupSummary[] | null} what the server found for the search, when all is not all */
  let found = null;

  return {
    async poll(status) {
      recent.refresh(status, all.groups.length);
      all = await get("groups", { limit: MOST_GROUPS });
      const text = parameter("search");
      found = text && all.total > all.groups.length ? (await get("groups", { limit: MOST_GROUPS, search: text })).groups : null;
    },

    draw(world) {
      const cluster = parameter("cluster") ?? "", text = parameter("search") ?? "", only = parameter("status");
      const names = world.status.clusters.map((c) => c.cluster), choices = [...new Set(["", ...names, cluster])];
      update(clusters, choices.map((name) => html("option", { value: name }, name || "All clusters")));
      [clusters.value, clusters.hidden] = [cluster, choices.length <= 2];
      if (search.value !== text) search.value = text;

      const alertsOf = alertsByGroup(world.alerts);
      const entriesOf = (/** @type {GroupSummary[]} */ groups) => groups.filter((g) => !cluster || g.cluster === cluster)
        .map((group) => ({ group, alerts: alertsOf(group), standing: standingOf(group, group.finding, alertsOf(group)) }));
      const entries = entriesOf(all.groups);
      const tally = (/** @type {Standing} */ standing) => entries.filter((e) => e.standing === standing).length;
      const watched = world.status.clusters.filter((c) => !cluster || c.cluster === cluster);
      const answer = watched.length === 0 ? "No such cluster" : verdictOfAll(tally, watched, world.stale);

      update(headline, html("h1", "", answer), html("p", "", `${count(entries.length, "consumer group")} on ${cluster || (names.length === 1 ? names[0] : count(names.length, "cluster"))}.`,
        all.total > all.groups.length && ` These are the worst of ${number(all.total)}: search to find any other.`));
      update(tiles, STANDINGS.filter((s) => s !== "inactive" || tally(s) > 0 || s === only).map((s) => tile(s, tally(s), s === only, world.stale)));
      const wanted = text.toLowerCase();
      const matches = (found && text ? entriesOf(found) : entries).filter((e) => (!only || e.standing === only) && e.group.group.toLowerCase().includes(wanted)).sort(worstFirst);
      update(list, matches.length > 0 ? pageOfRows(matches, recent, world) : nothingToList(entries.length > 0 || text !== "" || watched.length === 0));
      return answer;
    },
  };
}

/**
 * @param {(standing: Standing) => number} tally
 * @param {ClusterStatus[]} clusters
 * @param {boolean} stale
 */
function verdictOfAll(tally, clusters, stale) {
  const groups = (/** @type {Standing} */ s, /** @type {string} */ one, /** @type {string} */ many) => `${count(tally(s), "group")} ${tally(s) === 1 ? one : many}`;
  if (stale || clusters.every((c) => !c.fresh)) return "Lag is unknown";
  if (tally("behind") > 0) return `${groups("behind", "is", "are")} behind`;
  if (tally("unknown") > 0) return `${groups("unknown", "is", "are")} not fully measured`;
  if (tally("warning") > 0) return `${groups("warning", "needs", "need")} a look`;
  if (clusters.some((c) => !c.fresh || c.errors.length > 0)) return "Not every group can be seen";
  return tally("ok") > 0 ? `Every ${tally("inactive") > 0 ? "active " : ""}group is within its limit` : "No active groups";
}

/**
 * Lags within the same 5 s go by name. Otherwise the sawtooth of commits would shuffle the healthy rows at each sweep.
 * @param {Entry} a
 * @param {Entry} b
 */
function worstFirst(a, b) {
  const band = (/** @type {Entry} */ e) => Math.floor((e.group.lag_seconds ?? -1) / 5);
  return STANDINGS.indexOf(a.standing) - STANDINGS.indexOf(b.standing) || band(b) - band(a) || compareNames(a.group.group, b.group.group);
}

/**
 * @param {Standing} standing
 * @param {number} amount
 * @param {boolean} chosen
 * @param {boolean} stale
 */
function tile(standing, amount, chosen, stale) {
  return html("button", {
    type: "button", class: `tile ${amount > 0 && !stale ? standing : ""}`, "data-key": standing, "aria-pressed": String(chosen),
    onclick: () => go({ status: chosen ? null : standing, page: null }),
  }, html("span", "label", icon(standing), STANDING_WORDS[standing]), html("strong", "", stale ? "?" : number(amount)), html("span", "meaning", meanings[standing]));
}

/** @param {boolean} filtered */
function nothingToList(filtered) {
  if (!filtered) return empty("No consumer group has been seen. If some should be here, ", html("code", "", "keepup access"), " names the missing ACLs.");
  return empty("No group matches. ", button("Show all groups", () => go({ search: null, status: null, cluster: null, page: null })));
}

/**
 * @param {Entry[]} matches
 * @param {RecentLag} recent
 * @param {World} world
 */
function pageOfRows(matches, recent, world) {
  const pages = Math.ceil(matches.length / ROWS), page = Math.min(Math.max(parseInt(parameter("page") ?? "") || 1, 1), pages);
  const first = (page - 1) * ROWS, shown = matches.slice(first, first + ROWS);
  const turn = (/** @type {string} */ label, /** @type {number} */ to) => html("button", { type: "button", disabled: to < 1 || to > pages, onclick: () => turnTo(to) }, label);
  return [
    table("groups", ["Group", "Status", "Lag and limit", `Last ${duration(recent.span)}`, "Catch-up", "Cause"], shown.map((entry) => row(entry, recent, world))),
    recent.error && html("p", "footnote", `Recent lag cannot be shown: ${recent.error}.`),
    pages > 1 && html("div", "pager", html("span", "", `${number(first + 1)}–${number(first + shown.length)} of ${number(matches.length)}`), turn("Previous", page - 1), turn("Next", page + 1)),
  ];
}

/**
 * The pager is under the rows, so the reader is taken to the top of the new ones.
 * @param {number} page
 */
function turnTo(page) {
  go({ page: page === 1 ? null : String(page) });
  /** @type {HTMLElement | null} */ (document.querySelector(".groups a"))?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/**
 * @param {Entry} entry
 * @param {RecentLag} recent
 * @param {World} world
 */
function row({ group: g, standing, alerts }, recent, world) {
  const facts = [world.status.clusters.length > 1 && g.cluster, g.members !== null && count(g.members, "member"), g.input_rate !== null && `${rate(g.input_rate)} in`];
  return {
    key: groupKey(g), class: world.stale ? "" : standing,
    cells: [
      [html("a", { class: "name", href: groupLink(g.cluster, g.group) }, g.group || '""'), html("span", "sub", facts.filter(Boolean).join(" · "))],
      [badge(standing, world.stale), !world.stale && alertTag(alerts)],
      [html("span", "against", html("strong", "", lagWords(g)), html("span", "", `limit ${seconds(g.limit_seconds)}`)), meter(g.lag_seconds, g.limit_seconds)],
      recent.sparkline(g),
      world.stale ? "Unknown" : catchUpWords(g),
      cause(g, standing, world.stale),
    ],
  };
}

/**
 * @param {GroupSummary} g
 * @param {Standing} standing
 * @param {boolean} stale
 */
function cause(g, standing, stale) {
  const explained = (/** @type {string} */ words, /** @type {string | undefined} */ detail) => [html("span", "cause", words), html("span", "sub clamped", detail)];
  if (g.finding && g.finding.severity !== "info") return explained(causeWords(g.finding.cause), g.finding.summary);
  if (!g.complete) return explained(g.lag_seconds === null ? "Not measured" : "Not fully measured", g.reason);
  const none = stale ? "Unknown" : standing === "behind" ? "No cause found yet" : standing === "warning" ? "Its alert has not ended yet" : "None";
  return [html("span", "sub", none), g.finding && html("span", "sub clamped", `Note: ${g.finding.summary}`)];
}
