// Small pieces that several pages use.

import { go, parameter } from "./address.js";
import { html, svg } from "./dom.js";
import { number } from "./format.js";
import { icon } from "./icons.js";

/** @import { Content } from "./dom.js" */

/**
 * @param {"bad" | "warn"} gravity
 * @param {string} headline
 * @param {Content} [detail]
 */
export function notice(gravity, headline, detail) {
  return html("p", `notice ${gravity}`, icon(gravity === "bad" ? "behind" : "warning"), html("span", "", html("strong", "", headline), " ", detail));
}

/** @param {Content[]} content */
export function empty(...content) {
  return html("p", "empty", ...content);
}

/**
 * @param {string} title
 * @param {Content} [aside]
 */
export function heading(title, aside) {
  return html("header", "", html("h2", "", title), aside && html("div", "aside", aside));
}

/**
 * @param {string} label
 * @param {() => void} click
 * @param {boolean} [pressed] for a button that stays on
 */
export function button(label, click, pressed) {
  return html("button", { type: "button", onclick: click, "aria-pressed": pressed !== undefined && String(pressed) }, label);
}

/**
 * A table that becomes a list of cards on a phone, where each cell shows its data-label.
 * @param {string} name the class
 * @param {string[]} titles one that starts with # heads numbers
 * @param {{key: string, class?: string, cells: Content[]}[]} rows the first cell heads its row
 */
export function table(name, titles, rows) {
  const columns = titles.map((title) => ({ label: title.replace("#", ""), class: title.startsWith("#") && "number" }));
  return html("table", name,
    html("thead", "", html("tr", "", columns.map((c) => html("th", { scope: "col", class: c.class }, c.label)))),
    html("tbody", "", rows.map((row) => html("tr", { "data-key": row.key, class: row.class },
      row.cells.map((cell, i) => (i === 0 ? html("th", { scope: "row" }, cell) : html("td", { class: columns[i].class, "data-label": columns[i].label }, cell)))))));
}

/**
 * Lag against its limit. The notch is the limit, and a full bar is one and a half times that.
 * @param {number | null} lag
 * @param {number} limit
 */
export function meter(lag, limit) {
  const share = lag === null ? 0 : Math.min(lag / limit / 1.5, 1);
  return svg("svg", { class: `meter ${lag === null ? "blank" : lag > limit ? "over" : ""}`, "aria-hidden": "true" },
    svg("rect", { class: "track", y: 2, width: "100%", height: 4, rx: 2 }),
    svg("rect", { class: "filled", y: 2, width: `${(100 * share).toFixed(1)}%`, height: 4, rx: 2 }),
    svg("rect", { class: "notch", x: "66.7%", width: 1.5, height: 8 }));
}

/**
 * A modal form. It closes when submit succeeds, and shows what submit returns otherwise.
 * @param {string} title
 * @param {string} verb
 * @param {Content[]} fields
 * @param {() => Promise<string | null> | string | null} submit
 */
export function openForm(title, verb, fields, submit) {
  const problem = html("div", { role: "alert" }), confirm = html("button", "primary", verb);
  const form = html("form", "", html("h2", "", title), ...fields, problem, html("div", "actions", button("Cancel", () => dialog.close()), confirm));
  const dialog = html("dialog", { "aria-label": title }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    const error = await submit();
    confirm.disabled = false;
    if (error === null) dialog.close();
    else problem.replaceChildren(notice("bad", error));
  };
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * Cuts a long list short until the reader asks for all of it, which the address then holds.
 * @template Item
 * @param {Item[]} items
 * @param {number} most
 * @param {string} name of the parameter, and of the items
 */
export function shortened(items, most, name) {
  const all = parameter(name) === "all";
  return {
    shown: all ? items : items.slice(0, most),
    toggle: items.length > most && html("div", "pager",
      button(all ? "Show fewer" : `Show all ${number(items.length)} ${name}`, () => go({ [name]: all ? null : "all" }, "replaceState"))),
  };
}
