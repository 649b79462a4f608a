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
    // The commands pick what is counted here, so they take letters that name no group only if the count may have some.
    const onlyOwn = o !== null && o.unattributed + o.unread === 0;
    const target = `--group ${shellWord(group)} ${onlyOwn ? "" : "--or-no-group "}${operand(topic)}`;
    const remarks = !o ? [`Unknown: ${reason}`] : [
      held > 0 && error,
      o.unread > 0 && `${count(o.unread, "offset")} not read yet`,
      o.unattributed > 0 && `${number(o.unattributed)} name no group, and may be another's`,
      o.unreadable_offsets && `${o.unreadable_offsets} cannot be read, and can only be discarded`,
    ];
    return {
      key: topic, class: o ? "" : "unknown",
      cells: [
        [html("bdi", "", topic), remarks.map((remark) => remark && html("span", "sub", remark))],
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
