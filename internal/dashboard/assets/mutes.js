// Making, listing and ending mutes.

import { explain, get, now, Refusal, send } from "./api.js";
import { html, update } from "./dom.js";
import { duration, moment } from "./format.js";
import { icon } from "./icons.js";
import { button, empty, notice, openForm, table } from "./widgets.js";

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
      if (error instanceof Refusal && error.status === 400) return `The mute was refused: ${explain(error)}.`;
      return `The mute may not have been made: ${explain(error)}.`;
    }
    done();
    return null;
  });
}

/** The mutes in force, each with a way to end it. */
export class Mutes {
  /** @type {Mute[]} */
  #mutes = [];
  /** @type {{id: string, why: string} | null} */
  #failure = null;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** @param {{cluster: string, group: string}} [covering] */
  async load(covering) {
    this.#mutes = (await get("mutes", covering)).mutes;
  }

  table() {
    if (this.#mutes.length === 0) return empty("Nothing is muted.");
    return [this.#problem(), table("mutes", ["Muted", "Reason", "Ends", "#Action"], this.#mutes.map((mute) => ({
      key: mute.id,
      cells: [
        [scopeWords(mute.group, mute.cluster), mute.warning && notice("warn", "It mutes nothing now:", `${mute.warning}.`)], mute.reason,
        mute.until ? [`In ${duration(Date.parse(mute.until) - now())}`, html("span", "sub", moment(Date.parse(mute.until)))] : "Never",
        this.#action(mute),
      ],
    })))];
  }

  /** For the page of a group that they cover. */
  banners() {
    return [this.#problem(), ...this.#mutes.map((mute) => html("p", { class: "notice info mute", "data-key": mute.id }, icon("muted"),
      html("span", "", html("strong", "", mute.until ? `Muted until ${moment(Date.parse(mute.until))}` : "Muted"), mute.reason && `: ${mute.reason}`,
        html("span", "sub", scopeWords(mute.group, mute.cluster))),
      this.#action(mute)))];
  }

  #problem() {
    const failure = this.#failure;
    return failure && this.#mutes.some((mute) => mute.id === failure.id) && notice("bad", "The mute has not ended:", `${failure.why}.`);
  }

  /** @param {Mute} mute */
  #action({ id, from_config }) {
    if (from_config) return html("span", "sub", "Set in the config file");
    return button("End now", async () => {
      this.#failure = await send("DELETE", `mutes/${encodeURIComponent(id)}`).then(() => null, (error) => ({ id, why: explain(error) }));
      this.#changed();
    });
  }
}
