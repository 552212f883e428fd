// What is wrong anywhere in the cluster, each with what to do.

import { h, part, patch } from "./dom.js";
import { isKey, t } from "./language.js";
import { may } from "./role.js";
import { badge } from "./widgets.js";

/** @typedef {import("./types.js").Finding} Finding */

const namesShown = 5;

/**
 * @param {string[]} all
 * @param {number} unnamed how many more there are, at least
 */
export function names(all, unnamed = 0) {
  const shown = all.slice(0, namesShown).join(", ");
  const count = Math.max(all.length - namesShown, 0) + unnamed;
  return count ? t(unnamed ? "names.atLeast" : "names.more", { names: shown, count }) : shown;
}

/**
 * A later version may have a cause that this page has no words for.
 * @param {Finding} finding
 */
export function cause(finding) {
  const keys = [finding.nodes.length === 0 ? `cause.${finding.cause}.all` : "", `cause.${finding.cause}`];
  const key = keys.find(isKey);
  return key ? t(key, { nodes: names(finding.nodes), bizs: names(finding.bizs, finding.more_bizs) }) : finding.summary;
}

/**
 * The buttons that some advice ends with, and who has them.
 * @type {Record<string, {role: import("./types.js").Role, button: "forget" | "accept" | "resume"} | undefined>}
 */
const buttons = {
  node_down: { role: "admin", button: "forget" },
  nodes_stopped: { role: "admin", button: "forget" },
  clock_offline: { role: "admin", button: "accept" },
  biz_halted: { role: "editor", button: "resume" },
};

/** @param {Finding} finding */
export function advice(finding) {
  const key = `advice.${finding.cause}`;
  const text = t(isKey(key) ? key : "advice.other");
  const step = buttons[finding.cause];
  return step ? text + t("gap") + t(may(step.role) ? `step.${step.button}` : `step.${step.button}.other`) : text;
}

/** @param {Finding[]} findings */
export function showAlarms(findings) {
  part("alarms").hidden = findings.length === 0;
  patch(
    part("alarms"),
    h("header", {}, h("h2", {}, t("alarms")), badge(String(findings.length), findings.some(({ urgent }) => urgent) ? "bad" : "warn")),
    h("ul", {}, ...findings.map(item)),
  );
}

/** @param {Finding} finding */
function item(finding) {
  return h(
    "li",
    { "data-key": finding.cause },
    h("div", {}, h("code", { class: finding.urgent ? "bad" : "warn" }, finding.cause), h("small", {}, names(finding.nodes))),
    h("div", {}, h("p", { class: "advice" }, cause(finding), t("gap"), advice(finding)), finding.detail && h("small", {}, finding.detail)),
  );
}
