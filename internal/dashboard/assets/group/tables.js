// A group's partitions and members as they are now.

import { go, parameter } from "../address.js";
import { html } from "../dom.js";
import { compareNames, count, memberName, number, partitionName, rate, seconds } from "../format.js";
import { icon } from "../icons.js";
import { causeWords } from "../verdict.js";
import { button, empty, heading, meter, shortened, table } from "../widgets.js";

/** @param {PartitionLag} p */
function lagWords(p) {
  return (p.lag_seconds === null ? "" : p.lower_bound ? "≥" : p.precision === "estimated" ? "~" : "") + seconds(p.lag_seconds);
}

/**
 * Those over the limit, the unknown, the rest, the abandoned. Lags within the same 5 s go by name, so that rows hold still.
 * @param {PartitionLag[]} partitions
 * @param {number} limit
 */
function worstFirst(partitions, limit) {
  const tier = (/** @type {PartitionLag} */ p) => (p.abandoned ? 3 : p.lag_seconds === null ? 1 : p.lag_seconds > limit ? 0 : 2);
  const band = (/** @type {PartitionLag} */ p) => Math.floor((p.lag_seconds ?? 0) / 5);
  return partitions.toSorted((a, b) => tier(a) - tier(b) || band(b) - band(a) || compareNames(a.topic, b.topic) || a.partition - b.partition);
}

/**
 * @param {GroupReport} report
 * @param {GroupLag} lag
 * @param {() => void} showGraphs which are out of sight from most rows
 */
export function partitionTable(report, lag, showGraphs) {
  if (lag.partitions.length === 0) return [heading("Partitions"), empty(report.complete ? "It reads no partition." : "Its partitions are not known.")];
  const flows = new Map(report.partitions.map((flow) => [partitionName(flow), flow])), chosen = parameter("partition");
  const blame = new Map(report.findings.filter((f) => f.severity !== "info").reverse().flatMap((f) => f.partitions.map((p) => [partitionName(p), f.cause])));
  const { shown, toggle } = shortened(worstFirst(lag.partitions, report.limit_seconds), 12, "partitions");
  const choose = (/** @type {string} */ name) => {
    go({ partition: name === chosen ? null : name });
    if (name !== chosen) showGraphs();
  };
  const rows = shown.map((p) => {
    const name = partitionName(p), flow = flows.get(name), cause = blame.get(name), over = !p.abandoned && (p.lag_seconds ?? 0) > report.limit_seconds;
    // Estimates with a known bound come and go at each sweep, and a line for each would make the rows jump.
    const routine = p.error_seconds !== undefined && !p.bad_timestamp && !p.lower_bound;
    const remarks = [
      p.abandoned && `${p.ignored ? "Unread on purpose" : "No longer subscribed"}, and left out of the group's lag`,
      p.reader_left && "Its last reader has left", !routine && p.reason, p.open_transaction && "Waiting on an open transaction",
      Boolean(p.lost_offsets) && `${count(p.lost_offsets ?? 0, "offset")} lost to retention`,
    ].filter(Boolean);
    return {
      key: name, class: over ? "behind" : p.lag_seconds === null ? "unknown" : "",
      cells: [
        [button(name, () => choose(name), name === chosen),
          cause && html("span", "tag blamed", icon("warning"), causeWords(cause)), remarks.length > 0 && html("span", "sub", remarks.join(". "))],
        html("span", { class: "gauge", title: routine && `Within ${seconds(p.error_seconds ?? 0)}: ${p.reason}` }, html("strong", "", lagWords(p)), !p.abandoned && meter(p.lag_seconds, report.limit_seconds)),
        number(p.unfinished_offsets ?? p.lag_offsets), rate(flow?.input_rate ?? null), rate(flow?.consume_rate ?? null),
        p.committed === null ? "none" : number(p.committed),
        p.owner ? html("bdi", "", memberName(p.owner)) : html("span", "sub", lag.member_list ? "none" : "?"),
      ],
    };
  });
  return [
    heading("Partitions", html("span", "sub", "Choose one to pick it out in the graphs")),
    table("partitions", ["Partition", "Lag", "#Offsets left", "#Input", "#Consumed", "#Committed", "Owner"], rows), toggle,
  ];
}

/**
 * @param {GroupReport} report
 * @param {GroupLag} lag
 */
export function memberTable(report, lag) {
  const title = heading("Members", html("span", "sub", [lag.state, lag.type && `${lag.type} protocol`, lag.assignor].filter(Boolean).join(" · ")));
  if (!lag.member_list?.length) return [title, empty(lag.member_list ? "The group has no members." : "Its members are not known.")];
  const rates = new Map(report.partitions.map((flow) => [partitionName(flow), flow.consume_rate]));
  const members = lag.member_list.map((member) => {
    const owned = lag.partitions.filter((p) => p.owner?.member_id === member.member_id);
    return { member, owned, worst: Math.max(0, ...owned.map((p) => p.lag_seconds ?? 0)) };
  }).sort((a, b) => Math.floor(b.worst / 5) - Math.floor(a.worst / 5) || compareNames(memberName(a.member), memberName(b.member)) || compareNames(a.member.member_id, b.member.member_id));
  const { shown, toggle } = shortened(members, 12, "members");
  return [title, table("members", ["Member", "#Partitions", "#Worst lag", "#Consumed"], shown.map(({ member, owned, worst }) => {
    const unknown = owned.filter((p) => p.lag_seconds === null).length, consumed = owned.map((p) => rates.get(partitionName(p)) ?? NaN).reduce((a, b) => a + b, 0);
    return {
      key: member.member_id, class: worst > report.limit_seconds ? "behind" : "",
      cells: [
        [html("bdi", { title: member.member_id }, memberName(member)), html("span", "sub", member.host)],
        html("span", { title: owned.map(partitionName).join(", ") }, number(owned.length)),
        html("strong", "", owned.length === 0 ? "none" : unknown === owned.length ? "?" : (unknown > 0 ? "≥" : "") + seconds(worst)),
        rate(Number.isNaN(consumed) ? null : consumed),
      ],
    };
  })), toggle];
}
