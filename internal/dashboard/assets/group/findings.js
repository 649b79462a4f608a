// A finding with its evidence and the next step.

import { html } from "../dom.js";
import { moment, number, rate, seconds, spaced } from "../format.js";
import { icon } from "../icons.js";
import { causeWords, SEVERITIES, severityBadge } from "../verdict.js";

/**
 * @param {Finding} finding
 * @param {boolean} root it is the first, and so the root cause
 */
export function findingCard(finding, root) {
  const body = [
    html("div", "cause",
      root && [label(finding), html("h2", "", finding.summary)],
      html("p", "", finding.explanation),
      html("dl", { class: "evidence", "aria-label": "Evidence" }, Object.entries(finding.evidence).map(([name, value]) => html("div", "",
        html("dt", "", evidenceName(name)), html("dd", "", evidenceWords(name, value)))))),
    html("div", "advice", html("h3", "", icon("next"), "Next step"), html("p", "", withCommands(finding.advice)),
      html("a", { href: `runbook#${finding.cause}` }, "Runbook")),
  ];
  const attributes = { class: `card finding ${SEVERITIES[finding.severity]?.tone}`, "data-key": finding.cause };
  if (root) return html("section", attributes, html("div", "parts", body));
  return html("details", attributes, html("summary", "", severityBadge(finding.severity), html("span", "", finding.summary)), html("div", "parts", body));
}

/** @param {Finding} finding */
function label(finding) {
  return html("div", "label", severityBadge(finding.severity), html("strong", "", causeWords(finding.cause)), html("span", "sub", finding.confidence));
}

/**
 * Leaves the unit to the value.
 * @param {string} name
 */
function evidenceName(name) {
  return spaced(name.replace(/_?seconds(_ago)?/, "").replace(/^_/, "") || (name.endsWith("_ago") ? "when" : "duration"));
}

/**
 * The name tells the unit.
 * @param {string} name
 * @param {unknown} value
 * @returns {string}
 */
function evidenceWords(name, value) {
  if (value === null) return "unknown";
  if (Array.isArray(value)) return few(value.map((item) => evidenceWords(name, item)));
  if (typeof value === "object") return few(Object.entries(value).map(([key, item]) => `${key}: ${evidenceWords(name, item)}`));
  if (typeof value !== "number") return ["since", "last_commit"].includes(name) && Date.parse(String(value)) ? moment(Date.parse(String(value))) : String(value);
  if (name.includes("seconds")) return seconds(value) + (name.endsWith("_ago") ? " ago" : "");
  if (name.includes("rate")) return rate(value);
  return name.endsWith("share") ? `${Math.round(100 * value)}%` : name.endsWith("_id") ? String(value) : number(value);
}

/** @param {string[]} items */
function few(items) {
  return items.length > 12 ? `${items.slice(0, 10).join(", ")} and ${number(items.length - 10)} more` : items.join(", ");
}

/**
 * Sets the commands in advice apart, so that one click selects each. Only words that a shell takes as plain text count.
 * @param {string} advice
 */
export function withCommands(advice) {
  return advice.split(/\((keepup(?: (?:[\w.:/=,@-]|'[^']*'|\\')+)+)\)/).map((part, i) => (i % 2 ? html("code", "command", part) : part));
}
