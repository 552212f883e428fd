// The biz table's card: search, paging, and the fall back to memory when the database gives no list.

import { call } from "./api.js";
import { bizTable } from "./biztable.js";
import { h, input, part, patch } from "./dom.js";
import { addBiz } from "./edit.js";
import { exportBizs } from "./export.js";
import { importBizs } from "./import.js";
import { t } from "./language.js";
import { manageBiz } from "./manage.js";
import { cannotReserve, isDown } from "./verdict.js";

/** @typedef {import("./types.js").Page} Page */
/** @typedef {import("./types.js").LoadedPage} LoadedPage */
/** @typedef {import("./types.js").Segment} Segment */

const pageSize = 25;
const typingMS = 200;

let search = "";
/** The `after` of each page up to the present one. */
let trail = [""];
/** The `after` of the next page, or empty if there is none or it is not yet known. */
let next = "";

function pagePath() {
  return `/admin/biz?${new URLSearchParams({ usage: "true", limit: String(pageSize), search, after: trail[trail.length - 1] })}`;
}

/** @returns {Promise<LoadedPage>} */
export async function loadPage() {
  const path = pagePath();
  return { .../** @type {Page} */ (await call("GET", path)), path };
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
 */
export function showBizs(status, { value, problem }) {
  const { segment } = status;
  const noList = Boolean(problem) || (!value && isDown(status));
  part("bizs").hidden = !segment;
  part("changes").hidden = noList;
  if (!segment) return;
  if (noList) patch(part("biz-list"), ...fromMemory(segment, cannotReserve(status), problem?.message));
  else if (value) patch(part("biz-list"), ...fromPage(value, cannotReserve(status)));
  else patch(part("biz-list"), h("p", { class: "empty" }, t("loading")));
}

/**
 * @param {LoadedPage} page
 * @param {boolean} down
 */
function fromPage(page, down) {
  next = page.path === pagePath() ? page.next : ""; // an earlier page stays until the wanted one comes
  const rows = page.items.map((biz) => ({ usage: biz.usage, biz }));
  const first = trail.length === 1;
  // A disabled button would drop the focus on the last page.
  const pager = h(
    "nav",
    { class: "pager", "aria-label": t("pages") },
    h("span", { "aria-live": "polite" }, t("page", { page: trail.length })),
    h("button", { name: "previous", "aria-disabled": String(first) }, t("previous")),
    h("button", { name: "next", "aria-disabled": String(!page.next) }, t("next")),
  );
  return [
    rows.length ? bizTable(rows, down) : h("p", { class: "empty" }, t(search || !first ? "bizs.noMatch" : "bizs.none")),
    (!first || Boolean(page.next)) && pager,
  ];
}

/**
 * @param {Segment} segment
 * @param {boolean} down
 * @param {string} [detail] why there is no list
 */
function fromMemory({ buffers }, down, detail) {
  const rows = buffers.filter((usage) => usage.biz_code.toLowerCase().includes(search.toLowerCase())).map((usage) => ({ usage }));
  return [
    h("div", { class: "notice" }, t("bizs.memory"), detail && h("small", {}, detail)),
    rows.length ? bizTable(rows, down) : h("p", { class: "empty" }, t(search ? "bizs.noMatch" : "bizs.noBuffers")),
  ];
}
