// The rows of the biz table.

import { h } from "./dom.js";
import { duration, exact, percent, rough } from "./format.js";
import { t } from "./language.js";
import { refuses, urgency } from "./verdict.js";
import { badge, bar, chart, table } from "./widgets.js";

/** @typedef {import("./types.js").Biz} Biz */
/** @typedef {import("./types.js").Usage} Usage */
/** @typedef {import("./types.js").BizState} BizState */

/**
 * @param {{usage: Usage, biz?: Biz}[]} rows with no biz if they come from memory
 * @param {import("./types.js").ClusterBiz[]} worst those that the nodes report
 */
export function bizTable(rows, worst) {
  const headings = [t("column.biz"), t("column.rate"), t("column.buffers"), t("column.lasts"), t("column.headroom"), t("manage")];
  return table(
    "bizs",
    headings,
    rows.map(({ usage, biz }) => {
      const code = biz?.biz_code ?? usage.biz_code;
      const mode = biz?.mode ?? usage.mode;
      const manage = biz && h("button", { class: "quiet", name: "manage", value: code, "aria-label": `${t("manage")} ${code}` }, t("manage"));
      const otherwise = mode === "strict" ? t("lasts.strict") : mode === "segment" && !usage.rate && !usage.missing_nodes ? t("idle") : "–";
      const time = lasts(usage.state, mode === "strict" ? null : usage.seconds_left, otherwise);
      const toCeiling = worst.find(({ biz_code }) => biz_code === code)?.ceiling?.seconds_left;
      return { key: code, cells: [name(code, mode, usage.state, biz), rate(usage), buffers(usage, mode), time, headroom(usage, toCeiling), [manage]] };
    }),
  );
}

/**
 * @param {string} code
 * @param {string} mode
 * @param {BizState | undefined} state
 * @param {Biz} [biz]
 */
function name(code, mode, state, biz) {
  const line = h(
    "div",
    { class: "name" },
    h("strong", {}, code),
    biz?.rewound_from ? badge(t("badge.rewound"), "bad") : state && state !== "serving" && stateBadge(state),
    mode !== "segment" && mode && badge(mode),
    biz?.pattern && badge(t("badge.pattern")),
    biz?.series && badge(t("badge.series")),
    biz?.ledger && badge(t("badge.ledger")),
    biz?.opaque && badge(t("badge.opaque")),
    Boolean(biz?.token_count) && badge(t("badge.tokens")),
  );
  return [line, biz?.description && h("small", { class: "description" }, biz.description)];
}

/** @param {Usage} usage */
function rate({ rate, history, missing_nodes }) {
  return [
    h("div", { class: "rate" }, chart(history ?? []), h("span", { class: rate ? undefined : "muted" }, t("perSecond", { rate: rough(rate) }))),
    missing_nodes !== undefined && h("small", {}, t("rate.missing", { count: missing_nodes })),
  ];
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

/** @param {BizState} state */
export function stateBadge(state) {
  return badge(t(`biz.${state}`), state === "serving" ? "good" : state === "buffered" ? "warn" : "bad");
}

/**
 * @param {BizState | undefined} state
 * @param {number | null} seconds
 * @param {string} otherwise
 */
export function lasts(state, seconds, otherwise) {
  if (refuses(state)) return [h("span", { class: "figure bad" }, t("tile.stopped"))];
  if (state === "halted" || seconds === null) return [h("span", { class: "muted" }, state === "halted" ? "–" : otherwise)];
  return [h("span", { class: `figure ${urgency(seconds, state === "buffered")}` }, duration(seconds))];
}

/**
 * @param {Usage} usage
 * @param {number | undefined} seconds until the ceiling, at the rate of all nodes
 */
function headroom({ headroom, headroom_ratio: ratio }, seconds) {
  if (headroom === null || ratio === null) return [h("span", { class: "muted" }, "–")];
  const tone = ratio <= 0.05 ? "bad" : ratio <= 0.2 ? "warn" : "plain"; // near_ceiling is raised at 0.2
  const left = [t("headroom.left", { left: rough(headroom) }), seconds && duration(seconds)].filter(Boolean).join(" · ");
  return [h("span", { class: `figure ${tone}` }, percent(ratio)), h("small", { title: exact(headroom) }, left)];
}
