// Making, listing and ending mutes.

import { explain, now, send } from "./api.js";
import { html, update } from "./dom.js";
import { duration, moment } from "./format.js";
import { empty, openForm, table } from "./widgets.js";

const LENGTHS = [["30m", "30 minutes"], ["2h", "2 hours"], ["8h", "8 hours"], ["24h", "1 day"], ["168h", "1 week"], ["720h", "30 days"]];

/**
 * @param {string | undefined} group a pattern
 * @param {string | undefined} cluster a pattern
 */
function scopeWords(group, cluster) {
  const all = (/** @type {string | undefined} */ pattern) => !pattern || pattern === "*";
  return [all(group) ? "Every group" : html("bdi", "name", group), " on ", all(cluster) ? "every cluster" : html("bdi", "", cluster)];
}

/**
 * @param {{cluster?: string | null, group?: string}} subject exact names
 * @param {() => void} done
 */
export function askForMute(subject, done) {
  // A ? matches the * of a name without matching much else, and stands in for a line break, which an input would drop.
  const field = (/** @type {string | null | undefined} */ name) => html("input", { value: (name ?? "*").replace(/[*\r\n]/g, name ? "?" : "*"), required: true, spellcheck: "false" });
  const group = field(subject.group), cluster = field(subject.cluster), scope = html("p", "scope");
  const length = html("select", "", LENGTHS.map(([value, words]) => html("option", { value, selected: value === "2h" }, words)));
  const reason = html("input", { name: "reason", required: true, autofocus: true, placeholder: "What the next person should know" });
  const describe = () => update(scope, scopeWords(group.value, cluster.value), " will notify no one until the mute ends. Lag and alerts still show here.");
  group.oninput = cluster.oninput = describe;
  describe();
  openForm("Mute notifications", "Mute", [
    html("div", "pair", html("label", "", "Group", group), html("label", "", "Cluster", cluster)),
    html("p", "sub", "A * stands for any text, and a ? for one character."),
    html("label", "", "For", length), html("label", "", "Reason", reason), scope,
  ], async () => {
    try {
      await send("POST", "mutes", { group: group.value, cluster: cluster.value, for: length.value, reason: reason.value });
    } catch (error) {
      return `The mute may not have been made: ${explain(error)}.`;
    }
    done();
    return null;
  });
}

/**
 * @param {Mute[]} mutes
 * @param {(mute: Mute) => void} end
 */
export function muteTable(mutes, end) {
  if (mutes.length === 0) return empty("Nothing is muted.");
  return table("mutes", ["Muted", "Reason", "Ends", "#Action"], mutes.map((mute) => ({
    key: mute.id,
    cells: [
      scopeWords(mute.group, mute.cluster), mute.reason,
      mute.until ? [`In ${duration(Date.parse(mute.until) - now())}`, html("span", "sub", moment(Date.parse(mute.until)))] : "Never",
      mute.from_config ? html("span", "sub", "Set in the config file") : html("button", { type: "button", onclick: () => end(mute) }, "End now"),
    ],
  })));
}
