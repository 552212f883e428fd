// The ledger of a biz or a series: every number, as issued or skipped.

import { bizPath, download } from "./api.js";
import { field, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { exact, localTime } from "./format.js";
import { isKey, t } from "./language.js";
import { listing } from "./listing.js";
import { badge } from "./widgets.js";

/** @param {import("./types.js").Biz} biz */
export function showLedger(biz) {
  const path = `${bizPath(biz.biz_code)}/ledger`;
  const period = h("input", { name: "period", type: "search", placeholder: t("ledger.all"), spellcheck: "false" });
  const query = () => ({ period: period.value.trim() });
  const list = listing({ kind: "ledger", path, query, headings: [t("decode.id"), t("ledger.key")], cells, empty: t("ledger.none") });
  list.element.classList.add("tall");
  period.addEventListener("input", list.filter);
  const { cancel } = openDialog({
    title: t("ledger.title", { biz: biz.biz_code }),
    body: [biz.pattern && field(t("ledger.period"), period, t("ledger.period.hint")), list.element],
    action: t("ledger.download"),
    submit: () => download(`${path}?${new URLSearchParams({ ...query(), format: "csv" })}`, `idmint-ledger-${biz.biz_code.replaceAll(":", "-")}.csv`),
  });
  cancel.textContent = t("close");
}

/** @param {import("./types.js").LedgerItem & {series?: string}} item */
function cells({ id, key, time, date, first, last, skipped, count, series }) {
  const from = id ?? first;
  const numbers = [h("code", {}, last && last !== from ? `${from} – ${last}` : from), series && h("small", {}, series)];
  if (!skipped) return [numbers, [key, h("small", {}, time && localTime(time), date && ` · ${t("ledger.date", { date })}`)]];
  const cause = `ledger.skipped.${skipped}`;
  return [numbers, [badge(t("ledger.skipped", { count: exact(count) }), "warn"), h("small", {}, isKey(cause) ? t(cause) : skipped)]];
}
