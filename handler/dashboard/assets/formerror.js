// Puts the node's refusal into the words of the form, and points at the field.

import { asProblem, Problem } from "./api.js";
import { unfold } from "./dialog.js";
import { isKey, t } from "./language.js";
import { refusals } from "./refusals.js";

/** A text in quotes is the user's own, and is matched only so that it stays. */
const apiWords = /"(?:[^"\\]|\\.)*"|\b(?:biz_code|max_[a-z]+|year_starts|backdate_days)\b|^(?:step|ceiling|description|pattern|timezone|opaque|tokens)\b/g;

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
 * A message that the page does not know stays in English, with the form's labels for the API's names.
 * @param {unknown} error
 * @returns {{text: string, field: string}}
 */
export function formWords(error) {
  const { message } = asProblem(error);
  for (const [pattern, key, named] of refusals) {
    const match = message.match(pattern);
    if (!match) continue;
    const field = named ?? match.groups?.field ?? "";
    const label = `field.${field}`;
    return { text: t(key, { ...match.groups, field: isKey(label) ? t(label) : field }), field };
  }
  let field = "";
  const text = message.replace(apiWords, (word) => {
    const label = `field.${word}`;
    if (!isKey(label)) return word;
    field ||= word;
    return `“${t(label)}”`;
  });
  return { text, field };
}

/**
 * @param {HTMLFormElement} form
 * @param {unknown} error
 */
export function inFormWords(form, error) {
  const { text, field } = formWords(error);
  return fieldError(form, field, text);
}
