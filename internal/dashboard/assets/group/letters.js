// A group's dead letters, and the commands that deal with them. The page itself writes nothing to Kafka.

import { html } from "../dom.js";
import { count, number, operand, seconds, shellWord } from "../format.js";
import { heading, table } from "../widgets.js";

/**
 * @param {string} group
 * @param {DeadLetters[]} topics
 */
export function deadLetterTable(group, topics) {
  const rows = topics.map(({ topic, outstanding: o, outstanding_reason: reason, top_error: error }) => {
    const held = o ? o.own + o.unattributed : 0, settled = o !== null && held + o.unread === 0;
    const target = (o && o.own > 0 && o.unattributed === 0 ? `--group ${shellWord(group)} ` : "") + operand(topic);
    const remark = !o ? `Unknown: ${reason}` : o.unread > 0 ? `${count(o.unread, "offset")} not read yet`
      : o.unattributed > 0 ? `${number(o.unattributed)} name no group, and may be another's` : held > 0 && error;
    return {
      key: topic, class: o ? "" : "unknown",
      cells: [
        [html("bdi", "", topic), remark && html("span", "sub", remark)],
        html("strong", "", o ? (o.unread > 0 ? "≥" : "") + number(held) : "?"),
        settled ? "none" : seconds(o?.oldest_seconds ?? null),
        !settled && ["show", "replay"].map((verb) => html("code", "command", `keepup dlt ${verb} ${target}`)),
      ],
    };
  });
  return [
    heading("Dead letters", html("span", "sub", "A replay is a dry run until --execute")),
    table("letters", ["Topic", "#Outstanding", "#Oldest", "Look, then replay"], rows),
  ];
}
