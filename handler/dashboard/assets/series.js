// The series of one biz: their counts, and the lift or the retirement of one.

import { bizPath, call } from "./api.js";
import { ask, openDialog, toast } from "./dialog.js";
import { h } from "./dom.js";
import { exact } from "./format.js";
import { t } from "./language.js";
import { showLedger } from "./ledger.js";
import { lift, reserved } from "./lift.js";
import { listing } from "./listing.js";
import { may } from "./role.js";
import { badge } from "./widgets.js";

/** @typedef {import("./types.js").Biz} Biz */

/** @type {(biz: Biz, changed: () => void) => void} */
export function showSeries(biz, changed) {
  const parent = biz.biz_code;
  const search = h("input", { name: "search", type: "search", placeholder: t("series.search"), "aria-label": t("series.search"), spellcheck: "false" });
  const list = listing({
    kind: "series",
    path: "/admin/biz",
    query: () => ({ parent, search: search.value.trim() }),
    headings: [t("series.name"), t("field.max_id"), t("manage")],
    cells: (/** @type {Biz} */ series) => cells(series, parent),
    empty: t("series.none"),
  });
  list.element.classList.add("tall");
  search.addEventListener("input", list.filter);
  const { attempt } = openDialog({ title: t("series.title", { biz: parent }), body: [search, list.element] });
  list.element.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    const read = async () => /** @type {Biz} */ (await call("GET", bizPath(target.value)));
    if (target.name === "lift") attempt(async () => lift(await read(), changed));
    if (target.name === "ledger") attempt(async () => showLedger(await read()));
    if (target.name === "retire") attempt(() => retire(parent, target.value).then(list.reload).then(changed));
  });
}

/**
 * @param {Biz} series
 * @param {string} parent
 */
function cells(series, parent) {
  const code = series.biz_code;
  /** @param {"lift" | "retire" | "ledger"} name */
  const button = (name) => h("button", { type: "button", name, value: code, "aria-label": `${t(name)} ${code}` }, t(name));
  return [
    [h("div", { class: "name" }, h("strong", {}, code.slice(parent.length + 1)), series.halted && badge(t("biz.halted"), "bad"))],
    [exact(reserved(series)), series.period && h("small", {}, series.period.date)],
    [h("div", { class: "controls" }, series.ledger && button("ledger"), may("editor") && button("lift"), may("admin") && button("retire"))],
  ];
}

/**
 * @param {string} parent
 * @param {string} code
 */
async function retire(parent, code) {
  if (!(await ask({ title: t("retire.title", { biz: code }), body: [h("p", {}, t("retire.about"))], action: t("retire") }))) return;
  await call("POST", `${bizPath(parent)}/retire?${new URLSearchParams({ name: code.slice(parent.length + 1) })}`);
  toast(t("done.retire", { biz: code }));
}
