// Puts the node's refusal of a biz into the words of the form, and points at the field.

import { asProblem, Problem } from "./api.js";
import { unfold } from "./dialog.js";
import { isKey, t } from "./language.js";

/** A text in quotes is the user's own, and is matched only so that it stays. */
const apiWords = /"(?:[^"\\]|\\.)*"|\b(?:biz_code|max_id|max_step|max_age|max_count|max_rate|max_series)\b|^(?:step|ceiling|description|pattern|timezone|opaque|tokens)\b/g;

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 * @param {string} detail
 */
export function fieldError(form, name, detail) {
  const control = form.elements.namedItem(name);
  if (control instanceof HTMLElement) {
    unfold(control);
    control.focus();
  }
  return new Problem({ detail });
}

/**
 * @param {HTMLFormElement} form
 * @param {unknown} error
 */
export function inFormWords(form, error) {
  const { code, message } = asProblem(error);
  if (code === "exists") return fieldError(form, "biz_code", t("error.exists"));
  if (/^pattern has (mm|MM),/.test(message)) return fieldError(form, "pattern", t("pattern.slip"));
  let first = /^token number|at most \d+ tokens/.test(message) ? "tokens" : "";
  const detail = message.replace(apiWords, (word) => {
    const key = `field.${word}`;
    if (!isKey(key)) return word;
    first ||= word;
    return `“${t(key)}”`;
  });
  return fieldError(form, first, detail);
}
