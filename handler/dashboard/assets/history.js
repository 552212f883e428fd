// The audit trail, whole or of one biz, and old and new values.

import { field, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { localTime, noCeiling } from "./format.js";
import { isKey, t } from "./language.js";
import { listing } from "./listing.js";

/** @typedef {import("./types.js").Values} Values */
/** @typedef {import("./types.js").Event} Event */

/**
 * @param {Values | null | undefined} before
 * @param {Values | null | undefined} after
 */
export function difference(before, after) {
  return Object.keys({ ...before, ...after }).map((name) => {
    const values = [before?.[name], after?.[name]].filter((value) => value !== undefined);
    return h("div", {}, h("code", {}, name), ` ${values.map((value) => inWords(name, value)).join(" → ")}`);
  });
}

/**
 * @param {string} name
 * @param {Values[string] | undefined} value
 */
function inWords(name, value) {
  if (name === "ceiling" && value === noCeiling) return t("none");
  if (name === "tokens") return t("replaced");
  return String(value) || "“”";
}

/** @param {string} biz */
export function history(biz) {
  const { element } = events(() => biz);
  element.id = "history";
  return h("section", {}, h("h3", {}, t("history")), element);
}

export function showAudit() {
  const filter = h("input", { name: "biz", type: "search", spellcheck: "false", autocapitalize: "off" });
  const list = events(() => filter.value.trim());
  list.element.classList.add("tall");
  filter.addEventListener("input", list.filter);
  openDialog({ title: t("audit"), body: [field(t("audit.biz"), filter, t("audit.hint")), list.element] });
}

/** @param {() => string} biz empty for all */
function events(biz) {
  /** @param {Event} event */
  const cells = ({ time, actor, action, biz: code, token, before, after }) => {
    const key = `action.${action}`;
    const what = [isKey(key) ? t(key) : action, !biz() && (code || token)].filter(Boolean).join(" ");
    return [[h("strong", {}, what), h("small", {}, actor), h("small", {}, localTime(time))], difference(before, after)];
  };
  const headings = [t("history.who"), t("import.change")];
  return listing({ kind: "events", path: "/admin/audit", query: () => ({ biz: biz() }), headings, cells, empty: t("history.none") });
}
