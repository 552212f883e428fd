// Chooses the language, and looks up its texts.

import { en } from "./en.js";
import { zh } from "./zh.js";

/** @typedef {keyof typeof en} Key */

const stored = "idmint.language";
let chinese = (localStorage.getItem(stored) ?? navigator.language).startsWith("zh");

export function locale() {
  return chinese ? "zh-CN" : "en";
}

/**
 * @param {string} key
 * @returns {key is Key}
 */
export function isKey(key) {
  return key in en;
}

/**
 * A text, with each {name} in it replaced.
 * @param {Key} key
 * @param {Record<string, string | number>} values
 */
export function t(key, values = {}) {
  return (chinese ? zh : en)[key].replace(/\{(\w+)\}/g, (whole, /** @type {string} */ name) => String(values[name] ?? whole));
}

export function switchLanguage() {
  chinese = !chinese;
  localStorage.setItem(stored, locale());
}

/** Fills in the fixed texts of index.html. */
export function translatePage() {
  document.documentElement.lang = locale();
  for (const element of document.querySelectorAll("[data-text], [data-label]")) {
    const text = element.getAttribute("data-text") ?? "";
    const label = element.getAttribute("data-label") ?? "";
    if (isKey(text)) element.textContent = t(text);
    if (isKey(label)) element.setAttribute("aria-label", t(label));
    if (isKey(label) && element instanceof HTMLInputElement) element.placeholder = t(label);
  }
}
