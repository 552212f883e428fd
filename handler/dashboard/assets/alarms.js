// The node's alarms, each with what to do.

import { h, part, patch } from "./dom.js";
import { localTime } from "./format.js";
import { isKey, t } from "./language.js";
import { badge } from "./widgets.js";

/** @typedef {import("./types.js").Alarm} Alarm */

/** An outage raises one alarm for each biz, and those must not bury the rest. */
const shownOfAKind = 3;

/** @param {Alarm[]} alarms */
export function showAlarms(alarms) {
  const kinds = [...new Set(alarms.map((alarm) => alarm.kind))];
  part("alarms").hidden = alarms.length === 0;
  patch(
    part("alarms"),
    h("header", {}, h("h2", {}, t("alarms")), badge(String(alarms.length), "bad")),
    h("ul", {}, ...kinds.map((kind) => group(alarms.filter((alarm) => alarm.kind === kind)))),
  );
}

/** @param {Alarm[]} alarms all of one kind */
function group(alarms) {
  const { kind, time } = alarms[0];
  const advice = `advice.${kind}`;
  const rest = alarms.slice(shownOfAKind).map((alarm) => alarm.biz || alarm.message);
  return h(
    "li",
    { "data-key": kind },
    h("div", {}, h("code", {}, kind), h("small", {}, localTime(time))),
    h(
      "div",
      {},
      h("p", { class: "advice" }, t(isKey(advice) ? advice : "advice.other")),
      ...alarms.slice(0, shownOfAKind).map((alarm) => h("small", {}, alarm.biz && h("strong", {}, `${alarm.biz}: `), alarm.message)),
      rest.length > 0 && h("small", {}, t("alarms.more", { bizs: rest.join(", ") })),
    ),
  );
}
