// What an import would do, or has done.

import { h, patch } from "./dom.js";
import { exact } from "./format.js";
import { difference } from "./history.js";
import { t } from "./language.js";
import { badge, scroller, table } from "./widgets.js";

/** @typedef {import("./types.js").Report} Report */
/** @typedef {import("./types.js").Change} Change */

/** How many changes are shown at first, and with each click on More. */
const atOnce = 500;

/**
 * @param {HTMLElement} place
 * @param {Report} report
 */
export function showReport(place, report) {
  let count = atOnce;
  patch(place, ...summary(report, count));
  place.onclick = ({ target }) => {
    if (target instanceof HTMLButtonElement) patch(place, ...summary(report, (count += atOnce)));
  };
}

/**
 * What stops a biz comes first, and then the lifts, since they cannot be undone.
 * @param {Change} change
 */
function rank({ stops, action }) {
  return stops ? -1 : ["lift", "update", "create"].indexOf(action);
}

/**
 * @param {Report} report
 * @param {number} count
 */
function summary(report, count) {
  const counts = /** @type {const} */ (["created", "updated", "unchanged", "kept"]);
  const all = [...report.changes].sort((a, b) => rank(a) - rank(b));
  const rows = all.slice(0, count).map((change) => ({ key: change.biz_code, cells: cells(change) }));
  const unlisted = report.created + report.updated - all.length;
  const verdict = !report.dry_run ? "import.done" : rows.length ? "import.checked" : "import.nothing";
  const headings = [t("import.line"), t("column.biz"), t("import.change"), t("import.values")];
  return [
    h("p", { class: "advice" }, t(verdict)),
    h("div", { class: "counts" }, ...counts.map((name) => h("div", {}, h("strong", {}, exact(report[name])), h("small", {}, t(`import.${name}`))))),
    ...report.notes.map((note) => h("small", {}, note)),
    report.dry_run && rows.length > 0 && scroller(table("lines changes", headings, rows)),
    report.dry_run && rows.length < all.length && h("button", { type: "button", name: "more" }, t("import.more", { count: exact(all.length - rows.length) })),
    report.dry_run && unlisted > 0 && h("small", {}, t("import.first", { count: exact(unlisted) })),
  ];
}

/** @param {Change} change */
function cells({ line, biz_code, action, before, after, skips, stops, periods = [], more_periods }) {
  const lifts = periods.map(({ period, from, to }) => h("div", {}, t(BigInt(to) > BigInt(from) ? "import.period" : "import.period.stays", { period, from, to })));
  // The trail names one of those periods again.
  const isRepeated = periods.some(({ period }) => period === after?.period);
  /** @param {import("./types.js").Values | undefined} values */
  const own = (values = {}) => Object.fromEntries(Object.entries(values).filter(([name]) => !isRepeated || !["period", "max_id", "at_least"].includes(name)));
  const values = [
    stops && h("div", { class: "figure bad" }, t(`import.stops.${stops}`)),
    ...difference(own(before), own(after)),
    ...lifts,
    more_periods !== undefined && h("small", {}, t("import.period.more", { count: exact(more_periods) })),
    skips && h("div", { class: "figure warn" }, t("import.skips")),
  ];
  return [[String(line)], [biz_code], [badge(t(`action.${action}`), action === "lift" ? "warn" : "plain")], values];
}
