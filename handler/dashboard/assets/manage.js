// One biz in full, and the changes that need a confirmation.

import { asProblem, bizPath, call, Problem } from "./api.js";
import { field, openDialog, toast } from "./dialog.js";
import { h } from "./dom.js";
import { editBiz } from "./edit.js";
import { duration, exact, localTime, noCeiling } from "./format.js";
import { history } from "./history.js";
import { t } from "./language.js";
import { showLedger } from "./ledger.js";
import { lift, reserved } from "./lift.js";
import { may } from "./role.js";
import { showSeries } from "./series.js";
import { facts } from "./widgets.js";

/** @typedef {import("./types.js").Biz} Biz */
/** @typedef {import("./types.js").Outlook} Outlook */

/**
 * @param {string} code
 * @param {() => void} changed
 */
export async function manageBiz(code, changed) {
  try {
    const [biz, outlook] = await Promise.all([call("GET", `${bizPath(code)}?usage=true&scope=cluster`), call("GET", `${bizPath(code)}/outlook`)]);
    showBiz(/** @type {Biz} */ (biz), /** @type {Outlook} */ (outlook), changed);
  } catch (error) {
    toast(asProblem(error).message);
  }
}

/**
 * @param {Biz} biz
 * @param {Outlook} outlook
 * @param {() => void} changed
 */
function showBiz(biz, outlook, changed) {
  /**
   * @param {"series" | "ledger" | "edit" | "lift" | "halt" | "resume" | "delete"} name
   * @param {(biz: Biz, changed: () => void, close: () => void) => Promise<void> | void} act
   */
  const button = (name, act) => {
    const element = h("button", { type: "button", name, class: name === "delete" && "danger" }, t(name === "lift" && biz.series ? "lift.all" : name));
    element.addEventListener("click", () => attempt(() => act(biz, changed, close)));
    return element;
  };
  const views = [biz.series && button("series", showSeries), biz.ledger && button("ledger", showLedger)];
  const changes = [button("edit", editBiz), button("lift", lift), biz.halted ? button("resume", resume) : button("halt", halt), button("delete", remove)];
  const { attempt, close } = openDialog({
    title: biz.biz_code,
    body: [
      biz.description && h("p", { class: "muted" }, biz.description),
      biz.halted && h("p", { class: "notice" }, biz.rewound_from ? t("manage.rewound", { from: exact(biz.rewound_from) }) : t("manage.halted")),
      details(biz, outlook),
      h("div", { class: "controls" }, ...views, ...(may("editor") ? changes : [])),
      history(biz.biz_code),
    ],
  });
}

/**
 * @param {Biz} biz
 * @param {Outlook} outlook
 */
function details(biz, { seconds_left }) {
  return facts([
    [t("field.mode"), biz.mode],
    [t(biz.series ? "manage.floor" : "field.max_id"), exact(reserved(biz))],
    [t("field.ceiling"), biz.ceiling === noCeiling ? t("none") : exact(biz.ceiling)],
    [t("column.ceiling"), seconds_left !== null && duration(seconds_left)],
    [t("field.step"), `${exact(biz.step)} – ${biz.auto_step ? t("manage.auto") : exact(biz.max_step)}`],
    [t("field.max_age"), biz.max_age],
    [t("manage.stride"), (biz.stride ?? 0) > 1 && `id mod ${biz.stride} = ${biz.residue ?? 0}`],
    [t("field.pattern"), biz.pattern && `${biz.pattern} (${biz.timezone})`],
    [t("field.year_starts"), biz.year_starts],
    [t("field.backdate_days"), biz.backdate_days?.toString()],
    [t("manage.period"), biz.period?.date],
    [t("manage.series"), biz.series && `${exact(biz.series_count ?? "0")} / ${exact(biz.max_series ?? "0")}`],
    [t("field.opaque"), biz.opaque && String(biz.opaque.digits ?? biz.opaque.length)],
    [t("field.opaque_alphabet"), biz.opaque?.alphabet],
    [t("field.opaque_prefix"), biz.opaque?.prefix],
    [t("field.opaque_check"), biz.opaque?.check && t("yes")],
    [t("field.tokens"), biz.token_count ? String(biz.token_count) : ""],
    [t("field.max_count"), biz.max_count && exact(biz.max_count)],
    [t("field.max_rate"), biz.max_rate && exact(biz.max_rate)],
    [t("manage.issued"), exact(biz.usage.issued)],
    [t("manage.updated"), localTime(biz.update_time)],
  ]);
}

/**
 * @param {Biz} biz
 * @param {"halt" | "resume" | "delete"} action
 * @param {object | undefined} body
 * @param {() => void} changed
 * @param {() => void} close
 */
async function apply(biz, action, body, changed, close) {
  await call(body ? "PATCH" : "DELETE", bizPath(biz.biz_code), body);
  close();
  toast(t(`done.${action}`, { biz: biz.biz_code }));
  changed();
}

/** @type {(biz: Biz, changed: () => void) => void} */
function halt(biz, changed) {
  openDialog({
    title: t("halt.title", { biz: biz.biz_code }),
    body: [h("p", {}, t("halt.warning"))],
    action: t("halt"),
    danger: true,
    submit: (_, close) => apply(biz, "halt", { halted: true }, changed, close),
  });
}

/** @type {(biz: Biz, changed: () => void, close: () => void) => Promise<void>} */
function resume(biz, changed, close) {
  return apply(biz, "resume", { halted: false }, changed, close);
}

/** @type {(biz: Biz, changed: () => void) => void} */
function remove(biz, changed) {
  const prompt = t("delete.type", { biz: biz.biz_code });
  openDialog({
    title: t("delete.title", { biz: biz.biz_code }),
    body: [h("p", { class: "notice" }, t("delete.warning")), field(prompt, h("input", { name: "code", required: true, spellcheck: "false", autocapitalize: "off" }))],
    action: t("delete"),
    danger: true,
    submit(data, close) {
      if (String(data.get("code")).trim().normalize() !== biz.biz_code) throw new Problem({ detail: prompt });
      return apply(biz, "delete", undefined, changed, close);
    },
  });
}
