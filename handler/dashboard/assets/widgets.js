// Small pieces that several parts of the page share.

import { h, svg } from "./dom.js";
import { t } from "./language.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./types.js").Tone} Tone */

/**
 * @param {string} text
 * @param {Tone} tone
 */
export function badge(text, tone = "plain") {
  return h("span", { class: `badge ${tone}` }, text);
}

/**
 * @param {number} ratio from 0 to 1
 * @param {string} label
 * @param {Tone} tone
 */
export function bar(ratio, label, tone = "good") {
  const width = `${(100 * Math.min(Math.max(ratio, 0), 1)).toFixed(1)}%`;
  return svg("svg", { class: `bar ${tone}`, role: "img", "aria-label": label }, svg("title", {}, label), svg("rect", { width, height: "100%" }));
}

const chartPoints = 24;

/**
 * A chart of rates from zero up, with the newest at the right edge.
 * @param {number[]} rates
 */
export function chart(rates) {
  const shown = [...Array.from({ length: chartPoints }, () => 0), ...rates].slice(-chartPoints);
  const top = Math.max(...shown);
  const points = shown.map((rate, i) => `${i * 4},${(27 - (top && (24 * rate) / top)).toFixed(1)}`).join(" ");
  return svg(
    "svg",
    { class: top ? "chart" : "chart idle", viewBox: "0 0 92 28", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("polygon", { points: `0,28 ${points} 92,28` }),
    svg("polyline", { points }),
  );
}

/**
 * Names and values. One with no value is left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  return h("dl", { class: "facts" }, ...pairs.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])));
}

/**
 * A table whose cells carry their headings, for a screen too narrow for a row of them.
 * @param {string} kind
 * @param {string[]} headings
 * @param {{key: string, cells: Child[][]}[]} rows
 */
export function table(kind, headings, rows) {
  const body = rows.map(({ key, cells }) =>
    h("tr", { "data-key": key }, ...cells.map((cell, i) => h("td", { "data-heading": headings[i] }, ...cell))),
  );
  const head = h("tr", {}, ...headings.map((heading) => h("th", { scope: "col" }, h("span", {}, heading))));
  return h("table", { class: kind }, h("thead", {}, head), h("tbody", {}, ...body));
}

/** @param {HTMLElement} content */
export function scroller(content) {
  return h("div", { class: "scroller", tabindex: 0 }, content);
}

/**
 * Nothing, if there is only one page. A disabled button would drop the focus on the last.
 * @param {number} page from 1
 * @param {boolean} hasNext
 */
export function pager(page, hasNext) {
  if (page === 1 && !hasNext) return null;
  return h(
    "nav",
    { class: "pager", "aria-label": t("pages") },
    h("span", { "aria-live": "polite" }, t("page", { page })),
    h("button", { type: "button", name: "previous", "aria-disabled": String(page === 1) }, t("previous")),
    h("button", { type: "button", name: "next", "aria-disabled": String(!hasNext) }, t("next")),
  );
}
