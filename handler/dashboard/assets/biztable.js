// The rows of the biz table.

import { h } from "./dom.js";
import { duration, exact, percent, rough } from "./format.js";
import { t } from "./language.js";
import { urgency } from "./verdict.js";
import { badge, bar, chart, table } from "./widgets.js";

/** @typedef {import("./types.js").Biz} Biz */
/** @typedef {import("./types.js").Usage} Usage */

/**
 * @param {{usage: Usage, biz?: Biz}[]} rows with no biz if they come from memory
 * @param {boolean} down
 */
export function bizTable(rows, down) {
  const headings = [t("column.biz"), t("column.rate"), t("column.buffers"), t("column.lasts"), t("column.headroom"), t("manage")];
  return table(
    "bizs",
    headings,
    rows.map(({ usage, biz }) => {
      const code = biz?.biz_code ?? usage.biz_code;
      const mode = biz?.mode ?? usage.mode;
      const manage = biz && h("button", { class: "quiet", name: "manage", value: code, "aria-label": `${t("manage")} ${code}` }, t("manage"));
      const time = biz?.halted ? [h("span", { class: "muted" }, "–")] : lasts(usage, mode, down);
      return { key: code, cells: [name(code, mode, biz), rate(usage), buffers(usage, mode), time, headroom(usage), [manage]] };
    }),
  );
}

/**
 * @param {string} code
 * @param {string} mode
 * @param {Biz} [biz]
 */
function name(code, mode, biz) {
  const line = h(
    "div",
    { class: "name" },
    h("strong", {}, code),
    biz?.halted && badge(t(biz.rewound_from ? "badge.rewound" : "badge.halted"), "bad"),
    mode !== "segment" && mode && badge(mode),
    biz?.pattern && badge(t("badge.pattern")),
    biz?.opaque && badge(t("badge.opaque")),
  );
  return [line, biz?.description && h("small", { class: "description" }, biz.description)];
}

/** @param {Usage} usage */
function rate({ rate, history }) {
  return [h("div", { class: "rate" }, chart(history ?? []), h("span", { class: rate ? undefined : "muted" }, t("perSecond", { rate: rough(rate) })))];
}

/**
 * @param {Usage} usage
 * @param {string} mode
 */
function buffers({ current, next, left }, mode) {
  if (mode !== "segment") return [h("span", { class: "muted" }, t(mode === "redis" ? "buffers.redis" : "buffers.none"))];
  return [h("div", { class: "buffers" }, fill("buffers.current", current), fill("buffers.next", next)), h("small", {}, t("buffers.left", { left: rough(left) }))];
}

/**
 * @param {"buffers.current" | "buffers.next"} label
 * @param {import("./types.js").Fill} buffer
 */
function fill(label, { left, size }) {
  return bar(Number(left) / (Number(size) || 1), t(label, { left: exact(left), size: exact(size) }));
}

/**
 * @param {Usage} usage
 * @param {string} mode
 * @param {boolean} down
 */
function lasts({ seconds_left }, mode, down) {
  if (mode === "strict") return [h("span", { class: down ? "figure bad" : "muted" }, t("lasts.strict"))];
  if (seconds_left === null) return [h("span", { class: "muted" }, mode === "redis" ? "–" : t("idle"))];
  return [h("span", { class: `figure ${urgency(seconds_left, down)}` }, duration(seconds_left))];
}

/** @param {Usage} usage */
function headroom({ headroom, headroom_ratio: ratio }) {
  if (headroom === null || ratio === null) return [h("span", { class: "muted" }, "–")];
  const tone = ratio <= 0.05 ? "bad" : ratio <= 0.2 ? "warn" : "plain"; // near_ceiling is raised at 0.2
  return [h("span", { class: `figure ${tone}` }, percent(ratio)), h("small", { title: exact(headroom) }, t("headroom.left", { left: rough(headroom) }))];
}
