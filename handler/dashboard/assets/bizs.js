// The biz table's card: search, paging, and the fall back to memory when the database gives no list.

import { bizPath, call } from "./api.js";
import { bizTable } from "./biztable.js";
import { h, input, part, patch } from "./dom.js";
import { addBiz } from "./edit.js";
import { exportBizs } from "./export.js";
import { importBizs } from "./import.js";
import { t } from "./language.js";
import { manageBiz } from "./manage.js";
import { may } from "./role.js";
import { pager } from "./widgets.js";

/** @typedef {import("./types.js").Page} Page */
/** @typedef {import("./types.js").LoadedPage} LoadedPage */
/** @typedef {import("./types.js").Segment} Segment */
/** @typedef {import("./types.js").ClusterBiz} ClusterBiz */

const pageSize = 25;
const typingMS = 200;

let search = "";
/** The `after` of each page up to the present one. */
let trail = [""];
/** The `after` of the next page, or empty if there is none or it is not yet known. */
let next = "";

function pagePath() {
  return `/admin/biz?${new URLSearchParams({ usage: "true", scope: "cluster", limit: String(pageSize), search, after: trail[trail.length - 1] })}`;
}

/** @returns {Promise<LoadedPage>} */
export async function loadPage() {
  const [path, code, first] = [pagePath(), search.normalize(), trail.length === 1];
  const page = /** @type {Page} */ (await call("GET", path));
  // A biz whose code is the search comes first, though the list has it on a later page.
  let exact = page.items.find(({ biz_code }) => biz_code === code);
  if (code && first && !exact && page.next) {
    exact = /** @type {import("./types.js").Biz | undefined} */ (await call("GET", `${bizPath(code)}?usage=true&scope=cluster`).catch(() => undefined));
  }
  const others = page.items.filter((biz) => biz !== exact);
  return { ...page, items: exact?.usage && first ? [exact, ...others] : others, path };
}

/** @param {() => void} refresh polls at once */
export function startBizs(refresh) {
  let timer = 0;
  /** @param {string[]} to */
  const go = (to) => {
    trail = to;
    next = "";
    refresh();
  };
  part("search").addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      search = input("search").value.trim();
      go([""]);
    }, typingMS);
  });
  part("biz-list").addEventListener("click", ({ target }) => {
    const button = target instanceof Element ? target.closest("button") : null;
    if (button?.name === "manage") manageBiz(button.value, refresh);
    if (button?.name === "next" && next) go([...trail, next]);
    if (button?.name === "previous" && trail.length > 1) go(trail.slice(0, -1));
  });
  part("add").addEventListener("click", () => addBiz(refresh));
  part("import").addEventListener("click", () => importBizs(refresh));
  part("export").addEventListener("click", exportBizs);
}

/**
 * @param {import("./types.js").Status} status
 * @param {import("./feed.js").Feed<LoadedPage>} feed
 * @param {ClusterBiz[]} worst
 */
export function showBizs(status, { value, problem }, worst) {
  const { segment } = status;
  const noList = Boolean(problem) || (!value && Boolean(status.database.problem));
  part("bizs").hidden = !segment;
  part("changes").hidden = noList;
  part("add").hidden = part("import").hidden = !may("editor");
  if (!segment) return;
  if (noList) patch(part("biz-list"), ...fromMemory(segment, worst, problem?.message));
  else if (value) patch(part("biz-list"), ...fromPage(value, worst));
  else patch(part("biz-list"), h("p", { class: "empty" }, t("loading")));
}

/**
 * @param {LoadedPage} page
 * @param {ClusterBiz[]} worst
 */
function fromPage(page, worst) {
  next = page.path === pagePath() ? page.next : ""; // an earlier page stays until the wanted one comes
  const rows = page.items.map((biz) => ({ usage: biz.usage, biz }));
  const first = trail.length === 1;
  return [
    rows.length ? bizTable(rows, worst) : h("p", { class: "empty" }, t(search || !first ? "bizs.noMatch" : "bizs.none")),
    pager(trail.length, Boolean(page.next)),
  ];
}

/**
 * @param {Segment} segment
 * @param {ClusterBiz[]} worst
 * @param {string} [detail] why there is no list
 */
function fromMemory({ buffers, more_buffers }, worst, detail) {
  const rows = buffers.filter((usage) => usage.biz_code.toLowerCase().includes(search.toLowerCase())).map((usage) => ({ usage }));
  return [
    h("div", { class: "notice" }, t("bizs.memory"), detail && h("small", {}, detail)),
    rows.length ? bizTable(rows, worst) : h("p", { class: "empty" }, t(search ? "bizs.noMatch" : "bizs.noBuffers")),
    more_buffers !== undefined && h("p", { class: "empty" }, t("attention.atLeast", { count: more_buffers })),
  ];
}
