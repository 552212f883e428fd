// Shows the first ID of a pattern while it is typed, since it can never be changed.

import { call } from "./api.js";
import { typed } from "./bizform.js";
import { exact, localTime, plainDigits } from "./format.js";
import { formWords } from "./formerror.js";
import { t } from "./language.js";

const typingMS = 200;

/** The fields that the first ID depends on. */
const inputs = ["pattern", "timezone", "year_starts", "max_id", "ceiling"];

/** @param {HTMLFormElement} form */
export function previewPattern(form) {
  const shown = /** @type {HTMLElement} */ (form.querySelector("#preview"));
  let timer = 0;
  const show = async () => {
    const mine = timer;
    const query = inputs.map((name) => [name, name === "pattern" ? typed(form, name) : plainDigits(typed(form, name))]).filter(([, value]) => value);
    const text = typed(form, "pattern") && (await call("GET", `/admin/pattern?${new URLSearchParams(query)}`).then(describe, (error) => formWords(error).text));
    if (mine !== timer) return;
    shown.textContent = text;
    if (document.activeElement?.parentElement?.parentElement === shown.parentElement) shown.scrollIntoView({ block: "nearest" });
  };
  form.addEventListener("input", ({ target }) => {
    if (!(target instanceof HTMLInputElement) || !inputs.includes(target.name)) return;
    clearTimeout(timer);
    timer = setTimeout(show, typingMS);
  });
}

/** @param {unknown} answer */
function describe(answer) {
  const { example, capacity, renews, slip } = /** @type {import("./types.js").Preview} */ (answer);
  const parts = [t("pattern.preview", { example, capacity: exact(capacity) }), renews && t("pattern.renews", { time: localTime(renews) }), slip && t("pattern.slip")];
  return parts.filter(Boolean).join(t("gap"));
}
