// Adds or edits a biz. The node judges the values.

import { bizPath, call, Problem } from "./api.js";
import { differences, fields } from "./bizform.js";
import { ask, openDialog, toast } from "./dialog.js";
import { h } from "./dom.js";
import { exact } from "./format.js";
import { formWords, inFormWords } from "./formerror.js";
import { t } from "./language.js";
import { ceilingWarning } from "./lift.js";
import { previewPattern } from "./pattern.js";

/** @typedef {import("./types.js").Biz} Biz */

/** @param {() => void} changed */
export function addBiz(changed) {
  const { form } = openDialog({
    title: t("add"),
    body: fields(),
    action: t("add"),
    async submit(_, close) {
      const biz = await save(form, "POST", "/admin/biz", differences(form));
      close();
      toast(t("done.add", { biz: biz.biz_code }));
      if (biz.warnings) showWarnings(biz);
      changed();
    },
  });
  previewPattern(form);
}

/** @param {Biz} biz */
function showWarnings({ biz_code, warnings = [] }) {
  const notices = warnings.map((detail) => h("p", { class: "notice" }, formWords(new Problem({ detail })).text));
  openDialog({ title: t("done.add", { biz: biz_code }), body: notices });
}

/**
 * @param {Biz} biz
 * @param {() => void} changed
 */
export function editBiz(biz, changed) {
  const { form } = openDialog({
    title: t("edit.title", { biz: biz.biz_code }),
    body: fields(biz),
    action: t("save"),
    async submit(_, close) {
      const body = differences(form, biz);
      if (typeof body.ceiling === "string" && !(await confirmCeiling(form, biz, body.ceiling))) return;
      if (Object.keys(body).length) await save(form, "PATCH", bizPath(biz.biz_code), body);
      close();
      toast(t("done.edit", { biz: biz.biz_code }));
      changed();
    },
  });
}

/**
 * @param {HTMLFormElement} form
 * @param {Biz} biz
 * @param {string} ceiling
 */
async function confirmCeiling(form, biz, ceiling) {
  const warning = await ceilingWarning(biz.biz_code, { ceiling }).catch((error) => Promise.reject(inFormWords(form, error)));
  return !warning || ask({ title: t("ceiling.title", { ceiling: exact(ceiling) }), body: [h("p", { class: "notice" }, warning)], action: t("save") });
}

/**
 * @param {HTMLFormElement} form
 * @param {string} method
 * @param {string} path
 * @param {object} body
 */
async function save(form, method, path, body) {
  try {
    return /** @type {Biz} */ (await call(method, path, body));
  } catch (error) {
    throw inFormWords(form, error);
  }
}
