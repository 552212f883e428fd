// Lifts a biz or a series, in two steps.

import { bizPath, call, Problem } from "./api.js";
import { field, openDialog, toast } from "./dialog.js";
import { h } from "./dom.js";
import { duration, exact, plainDigits } from "./format.js";
import { inFormWords } from "./formerror.js";
import { t } from "./language.js";
import { facts } from "./widgets.js";

/** @typedef {import("./types.js").Biz} Biz */

/**
 * The highest number reserved. A biz with a pattern counts in its present period.
 * @param {Biz} biz
 */
export function reserved(biz) {
  const [row, period] = [BigInt(biz.max_id), BigInt(biz.period?.max_id ?? 0)];
  return period > row ? period : row;
}

/**
 * What is to be said before a biz gets a ceiling or a max_id, if anything.
 * @param {string} code
 * @param {{ceiling: string} | {max_id: string}} change
 */
export async function ceilingWarning(code, change) {
  const outlook = /** @type {import("./types.js").Outlook} */ (await call("GET", `${bizPath(code)}/outlook?${new URLSearchParams(change)}`));
  const { soon, left, seconds_left: seconds, series, unread_series: unread } = outlook;
  const stops = left === "0" ? t("ceiling.now") : seconds ? t("ceiling.soon", { left: exact(left), time: duration(seconds) }) : t("ceiling.near", { left: exact(left) });
  const parts = [soon && stops, soon && series && t("ceiling.series", { series }), unread && t("ceiling.unread", { count: exact(unread) })];
  return parts.filter(Boolean).join(t("gap"));
}

/** @type {(biz: Biz, changed: () => void) => void} */
export function lift(biz, changed) {
  const from = reserved(biz);
  const hint = biz.rewound_from ? t("manage.rewound", { from: exact(biz.rewound_from) }) : t("lift.hint", { from: exact(from) });
  const about = biz.series ? h("p", { class: "notice" }, t("lift.everySeries")) : h("p", {}, t("lift.about"));
  const { form } = openDialog({
    title: title(biz),
    body: [about, field(t("lift.to"), h("input", { name: "max_id", inputmode: "numeric", required: true }), hint)],
    action: t("continue"),
    async submit(data) {
      const digits = plainDigits(String(data.get("max_id")));
      if (!/^\d+$/.test(digits) || BigInt(digits) <= from) throw new Problem({ detail: t("lift.low", { from: exact(from) }) });
      if (BigInt(digits) > BigInt(biz.ceiling)) throw new Problem({ detail: t("error.aboveCeiling", { a: exact(biz.ceiling) }) });
      const warning = await ceilingWarning(biz.biz_code, { max_id: digits }).catch((error) => Promise.reject(inFormWords(form, error)));
      if (form.checkVisibility()) confirmLift(biz, BigInt(digits), warning, changed);
    },
  });
}

/** @param {Biz} biz */
function title(biz) {
  return t(biz.series ? "lift.title.all" : "lift.title", { biz: biz.biz_code });
}

/** @type {(biz: Biz, to: bigint, warning: string, changed: () => void) => void} */
function confirmLift(biz, to, warning, changed) {
  const from = reserved(biz);
  const { form } = openDialog({
    title: title(biz),
    body: [
      facts([[t("lift.from"), exact(from)], [t("lift.to"), exact(to)], [t(biz.series ? "lift.skipped.each" : "lift.skipped"), exact(to - from)]]),
      biz.series && h("p", { class: "notice" }, t("lift.everySeries")),
      warning && h("p", { class: "notice" }, warning),
      h("p", { class: "notice" }, t("lift.warning")),
    ],
    action: t("lift"),
    danger: true,
    async submit(_, close) {
      await call("PATCH", bizPath(biz.biz_code), { max_id: String(to) }).catch((error) => Promise.reject(inFormWords(form, error)));
      close();
      toast(t("done.lift", { biz: biz.biz_code }));
      changed();
    },
  });
  form.tabIndex = -1;
  form.focus(); // so that a second Enter does not cancel the step either
}
