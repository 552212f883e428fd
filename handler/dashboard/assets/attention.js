// The bizs that are not simply being served, on whichever node, the worst first.

import { names } from "./alarms.js";
import { lasts, stateBadge } from "./biztable.js";
import { h, part, patch } from "./dom.js";
import { duration, exact, rough } from "./format.js";
import { t } from "./language.js";
import { table } from "./widgets.js";

const mostRows = 20;

/** @param {import("./types.js").Cluster | undefined} cluster */
export function showAttention(cluster) {
  const soon = cluster?.findings.flatMap(({ cause, bizs }) => (cause.startsWith("ceiling_") ? bizs : [])) ?? [];
  const bizs = (cluster?.bizs ?? []).filter(({ state, biz_code }) => state !== "serving" || soon.includes(biz_code));
  const headings = [t("column.biz"), t("column.callers"), t("column.total"), t("column.lasts"), t("column.ceiling")];
  const rows = bizs.slice(0, mostRows).map((biz) => ({ key: biz.biz_code, cells: cells(biz) }));
  part("attention").hidden = bizs.length === 0;
  const unreported = cluster?.more_bizs ?? 0;
  const more = bizs.length - rows.length + unreported;
  const isCut = cluster?.nodes.some(({ more_bizs }) => more_bizs);
  const note = [more > 0 && t(isCut ? "attention.atLeast" : "attention.more", { count: exact(more) }), isCut && t("attention.cut")].filter(Boolean).join(t("gap"));
  patch(
    part("attention"),
    h("header", {}, h("h2", {}, t("attention")), h("small", {}, t("attention.note"))),
    table("attention", headings, rows),
    note && h("small", {}, note),
  );
}

/** @param {import("./types.js").ClusterBiz} biz */
function cells({ biz_code, state, nodes = [], rate, refused, seconds_left, ceiling }) {
  const left = ceiling?.seconds_left;
  return [
    [h("strong", {}, biz_code)],
    [stateBadge(state), h("small", {}, names(nodes))],
    [t("perSecond", { rate: rough(rate) }), refused !== undefined && h("small", {}, t("refused", { count: exact(refused) }))],
    lasts(state, seconds_left ?? null, "–"),
    [left === undefined ? h("span", { class: "muted" }, "–") : h("span", { class: "figure warn" }, duration(left))],
  ];
}
