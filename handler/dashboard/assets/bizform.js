// The fields of the form for a biz, and what has been changed in them.

import { checkbox, field, select } from "./dialog.js";
import { h } from "./dom.js";
import { noCeiling, plainDigits } from "./format.js";
import { fieldError } from "./formerror.js";
import { t } from "./language.js";

/** @typedef {import("./types.js").Biz} Biz */

const numbers = /** @type {const} */ (["max_id", "step", "max_step", "ceiling", "max_count", "max_rate", "max_series", "backdate_days"]);
const inputmode = "numeric";

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export function typed(form, name) {
  return String(new FormData(form).get(name) ?? "").trim();
}

/**
 * @param {typeof numbers[number] | "biz_code" | "description" | "pattern" | "timezone" | "year_starts" | "opaque" | "opaque_prefix" | "tokens" | "max_age"} name
 * @param {import("./dom.js").Attributes} attributes
 * @param {string} [hint]
 */
function text(name, attributes, hint) {
  return field(t(`field.${name}`), h("input", { name, spellcheck: "false", autocapitalize: "off", ...attributes }), hint);
}

/** @param {import("./dom.js").Child[]} children */
function grid(...children) {
  return h("div", { class: "grid" }, ...children);
}

/** @param {Biz} [biz] none for a new one, which also has the fields that are fixed for life */
export function fields(biz) {
  const modes = select("mode", [["segment", t("mode.segment")], ["strict", t("mode.strict")], ["redis", t("mode.redis")]], biz?.mode);
  const usual = grid(
    !biz && text("biz_code", { required: true, placeholder: "order" }),
    !biz && text("max_id", { inputmode, placeholder: "0" }, t("hint.max_id")),
    text("description", { value: biz?.description }),
    field(t("field.mode"), modes),
    text("step", { inputmode, value: biz?.step, required: Boolean(biz), placeholder: "1000" }, t("hint.step")),
    text("ceiling", { inputmode, value: biz?.ceiling === noCeiling ? "" : biz?.ceiling, placeholder: t("hint.max_count") }, t("hint.ceiling")),
  );
  const rare = grid(
    text("max_step", { inputmode, value: biz?.max_step, required: Boolean(biz), placeholder: "1000000" }, t("hint.max_step")),
    text("max_age", { value: biz?.max_age }, t("hint.max_age")),
    text("max_count", { inputmode, value: biz?.max_count, placeholder: t("hint.max_count") }),
    text("max_rate", { inputmode, value: biz?.max_rate, placeholder: t("hint.max_count") }),
    Boolean(biz?.series) && text("max_series", { inputmode, value: biz?.max_series, required: true }),
    Boolean(biz?.pattern) && text("backdate_days", { inputmode, value: biz?.backdate_days, placeholder: "0" }, t("hint.backdate_days")),
    text("tokens", {}, t("hint.tokens")),
  );
  const clear = Boolean(biz?.token_count) && checkbox("no_tokens", t("field.no_tokens"));
  return [
    usual,
    checkbox("auto_step", t("field.auto_step"), biz?.auto_step ?? true),
    checkbox("preload", t("field.preload"), biz?.preload),
    !biz && h("details", { id: "output" }, h("summary", {}, t("output")), ...outputFields(modes)),
    h("details", { id: "more" }, h("summary", {}, t("more")), rare, clear),
  ];
}

/** @param {HTMLSelectElement} modes */
function outputFields(modes) {
  const alphabets = select("opaque_alphabet", [["digits", t("alphabet.digits")], ["base32", t("alphabet.base32")], ["base62", t("alphabet.base62")]]);
  const ledger = checkbox("ledger", t("choice.ledger"));
  ledger.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLInputElement && target.checked) modes.value = "strict";
  });
  return [
    grid(
      text("pattern", { placeholder: "ORD{yyyyMMdd}-{seq:6}" }),
      text("timezone", { placeholder: "UTC" }),
      h("p", { id: "preview", class: "notice", "aria-live": "polite" }),
      text("year_starts", { placeholder: "04-01" }, t("hint.year_starts")),
      text("backdate_days", { inputmode, placeholder: "0" }, t("hint.backdate_days")),
    ),
    grid(text("opaque", { inputmode }, t("hint.opaque")), field(t("field.opaque_alphabet"), alphabets), text("opaque_prefix", { placeholder: "cus_" })),
    checkbox("opaque_check", t("choice.opaque_check")),
    checkbox("series", t("choice.series")),
    ledger,
  ];
}

/**
 * Only what was changed, so that an edit does not undo another admin's.
 * @param {HTMLFormElement} form
 * @param {Biz} [biz]
 * @returns {Record<string, unknown>}
 */
export function differences(form, biz) {
  const data = new FormData(form);
  /** @type {Record<string, unknown>} */
  const body = {};
  /** @param {string} name */
  const read = (name) => typed(form, name);
  for (const name of ["biz_code", "pattern", "timezone", "year_starts"]) if (read(name)) body[name] = read(name);
  for (const name of numbers) {
    const unset = name === "ceiling" ? noCeiling : "0";
    const value = wholeNumber(form, name) || unset;
    const isChanged = biz ? value !== String(biz[name] ?? unset) : read(name) !== "";
    if (data.has(name) && isChanged) body[name] = value;
  }
  // An input drops line breaks, which is no edit.
  if (read("description") !== (biz?.description ?? "").replace(/[\r\n]/g, "").trim()) body.description = read("description");
  if (read("mode") !== (biz?.mode ?? "segment") || data.has("ledger")) body.mode = read("mode");
  if (data.has("preload") !== Boolean(biz?.preload)) body.preload = data.has("preload");
  if (data.has("auto_step") !== (biz?.auto_step ?? true)) body.auto_step = data.has("auto_step");
  if (read("max_age") !== (biz?.max_age ?? "")) body.max_age = read("max_age") || "0s";
  for (const name of ["series", "ledger"]) if (data.has(name)) body[name] = true;
  return { ...body, ...opaque(form), ...tokens(form) };
}

/**
 * @param {HTMLFormElement} form
 * @param {typeof numbers[number] | "opaque"} name
 */
function wholeNumber(form, name) {
  const value = plainDigits(typed(form, name));
  if (!/^\d*$/.test(value)) throw fieldError(form, name, t("error.number", { field: t(`field.${name}`) }));
  return value;
}

/** @param {HTMLFormElement} form */
function opaque(form) {
  const [length, alphabet, prefix] = [wholeNumber(form, "opaque"), typed(form, "opaque_alphabet"), typed(form, "opaque_prefix")];
  const check = typed(form, "opaque_check") !== "";
  if (length) return { opaque: { length, alphabet, prefix, check } };
  if (prefix || check || (alphabet && alphabet !== "digits")) throw fieldError(form, "opaque", t("error.opaqueLength"));
  return {};
}

/**
 * Only the checkbox opens a biz.
 * @param {HTMLFormElement} form
 */
function tokens(form) {
  const [written, clears] = [typed(form, "tokens"), typed(form, "no_tokens") !== ""];
  const list = written.split(/[\s,，、]+/).filter(Boolean);
  if (written && clears) throw fieldError(form, "tokens", t("error.tokensAndNone"));
  if (written && list.length === 0) throw fieldError(form, "tokens", t("error.noToken"));
  return written || clears ? { tokens: list } : {};
}
