// A table in a dialog, which reads one page at a time by key.

import { asProblem, call } from "./api.js";
import { h, patch } from "./dom.js";
import { t } from "./language.js";
import { pager, scroller, table } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */

const pageSize = 50;
const typingMS = 200;

/**
 * @template Item
 * @param {object} options
 * @param {string} options.kind the table's class
 * @param {string} options.path
 * @param {() => Record<string, string>} options.query
 * @param {string[]} options.headings
 * @param {(item: Item) => Child[][]} options.cells
 * @param {string} options.empty
 */
export function listing({ kind, path, query, headings, cells, empty }) {
  const element = h("div", { class: "listing" }, h("small", {}, t("loading")));
  /** The `after` of each page up to the present one. */
  let trail = [""];
  let next = "";
  let round = 0;
  let timer = 0;

  /** @param {string[]} [to] the first page, unless given */
  const show = async (to = [""]) => {
    const mine = ++round;
    [trail, next] = [to, ""];
    const parameters = Object.entries({ ...query(), limit: String(pageSize), after: to[to.length - 1] }).filter(([, value]) => value);
    try {
      const page = /** @type {{items: Item[], next: string}} */ (await call("GET", `${path}?${new URLSearchParams(parameters)}`));
      if (mine !== round) return;
      next = page.next;
      const rows = page.items.map((item, i) => ({ key: String(i), cells: cells(item) }));
      const list = rows.length ? scroller(table(kind, headings, rows)) : h("p", { class: "empty" }, next ? t("listing.further") : empty);
      patch(element, list, pager(to.length, Boolean(next)));
      element.querySelector(".scroller")?.scrollTo(0, 0);
    } catch (error) {
      if (mine === round) patch(element, h("p", { class: "error" }, asProblem(error).message));
    }
  };
  element.addEventListener("click", ({ target }) => {
    const button = target instanceof Element ? target.closest("button") : null;
    if (button?.name === "next" && next) show([...trail, next]);
    if (button?.name === "previous" && trail.length > 1) show(trail.slice(0, -1));
  });
  show();
  return {
    element,
    /** Reads the present page again. */
    reload: () => show(trail),
    /** Goes to the first page, once the typing of a filter has paused. */
    filter() {
      clearTimeout(timer);
      timer = setTimeout(show, typingMS);
    },
  };
}
