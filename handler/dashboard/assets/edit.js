// The form that adds or edits a biz. The node judges the values.

import { asProblem, bizPath, call } from "./api.js";
import { checkbox, field, openDialog, select, toast } from "./dialog.js";
import { h } from "./dom.js";
import { duration, exact, localTime, plainDigits } from "./format.js";
import { fieldError, inFormWords } from "./formerror.js";
import { t } from "./language.js";

/** @typedef {import("./types.js").Biz} Biz */
/** @typedef {import("./dom.js").Attributes} Attributes */

const numbers = /** @type {const} */ (["max_id", "step", "max_step", "ceiling", "max_count", "max_rate", "max_series"]);

const typingMS = 200;

/** @param {() => void} changed */
export function addBiz(changed) {
  const { form } = openDialog({
    title: t("add"),
    body: fields(),
    action: t("add"),
    async submit(_, close) {
      const biz = await save(form, "POST", "/admin/biz", differences(form));
      close();
      toast(t(biz.warnings ? "done.add.ceiling" : "done.add", { biz: biz.biz_code }));
      changed();
    },
  });
  previewPattern(form);
}

/**
 * @param {Biz} biz
 * @param {() => void} changed
 */
export function editBiz(biz, changed) {
  const path = bizPath(biz.biz_code);
  /** The ceiling that a second Save confirms. */
  let warnedOf = "";
  const { form } = openDialog({
    title: t("edit.title", { biz: biz.biz_code }),
    body: fields(biz),
    action: t("save"),
    async submit(_, close) {
      const body = differences(form, biz);
      if (typeof body.ceiling === "string" && body.ceiling !== warnedOf) {
        const warning = await ceilingWarning(`${path}/outlook?ceiling=${body.ceiling}`).catch((error) => Promise.reject(inFormWords(form, error)));
        warnedOf = body.ceiling;
        if (warning) throw fieldError(form, "ceiling", warning);
      }
      if (Object.keys(body).length) await save(form, "PATCH", path, body);
      close();
      toast(t("done.edit", { biz: biz.biz_code }));
      changed();
    },
  });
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

/** @param {string} path */
async function ceilingWarning(path) {
  const { soon, left, seconds_left } = /** @type {import("./types.js").Outlook} */ (await call("GET", path));
  if (!soon) return "";
  return seconds_left ? t("ceiling.soon", { left: exact(left), time: duration(seconds_left) }) : t("ceiling.near", { left: exact(left) });
}

/**
 * Shows the first ID of a pattern while it is typed, since it can never be changed.
 * @param {HTMLFormElement} form
 */
function previewPattern(form) {
  const shown = /** @type {HTMLElement} */ (form.querySelector("#preview"));
  let timer = 0;
  const show = async () => {
    const mine = timer;
    const query = { pattern: typed(form, "pattern"), timezone: typed(form, "timezone") };
    const text = query.pattern && (await call("GET", `/admin/pattern?${new URLSearchParams(query)}`).then(describePattern, (error) => asProblem(error).message));
    if (mine === timer) shown.textContent = text;
  };
  form.addEventListener("input", ({ target }) => {
    if (!(target instanceof HTMLInputElement) || !["pattern", "timezone"].includes(target.name)) return;
    clearTimeout(timer);
    timer = setTimeout(show, typingMS);
  });
}

/** @param {unknown} answer */
function describePattern(answer) {
  const { example, capacity, renews, slip } = /** @type {import("./types.js").Preview} */ (answer);
  const parts = [t("pattern.preview", { example, capacity: exact(capacity) }), renews && t("pattern.renews", { time: localTime(renews) }), slip && t("pattern.slip")];
  return parts.filter(Boolean).join(t("gap"));
}

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 */
function typed(form, name) {
  return String(new FormData(form).get(name) ?? "").trim();
}

/**
 * @param {typeof numbers[number] | "biz_code" | "description" | "pattern" | "timezone" | "opaque" | "tokens" | "max_age"} name
 * @param {Attributes} attributes
 * @param {string} [hint]
 */
function text(name, attributes, hint) {
  return field(t(`field.${name}`), h("input", { name, spellcheck: "false", autocapitalize: "off", ...attributes }), hint);
}

/** @param {Biz} [biz] none for a new one, which also has the fields that are fixed for life */
function fields(biz) {
  const inputmode = "numeric";
  const modes = select("mode", [["segment", t("mode.segment")], ["strict", t("mode.strict")], ["redis", t("mode.redis")]], biz?.mode);
  const usual = h(
    "div",
    { class: "grid" },
    !biz && text("biz_code", { required: true, placeholder: "order" }),
    !biz && text("max_id", { inputmode, placeholder: "0" }, t("hint.max_id")),
    text("description", { value: biz?.description }),
    field(t("field.mode"), modes),
    text("step", { inputmode, value: biz?.step, required: Boolean(biz), placeholder: "1000" }, t("hint.step")),
    text("ceiling", { inputmode, value: biz?.ceiling, required: Boolean(biz), placeholder: "9223372036854775807" }, t("hint.ceiling")),
  );
  const rare = h(
    "div",
    { class: "grid" },
    text("max_step", { inputmode, value: biz?.max_step, required: Boolean(biz), placeholder: "1000000" }, t("hint.max_step")),
    text("max_age", { value: biz?.max_age }, t("hint.max_age")),
    text("max_count", { inputmode, value: biz?.max_count, placeholder: t("hint.max_count") }),
    text("max_rate", { inputmode, value: biz?.max_rate, placeholder: t("hint.max_count") }),
    !biz && text("pattern", { placeholder: "ORD{yyyyMMdd}-{seq:6}" }, t("hint.fixed")),
    !biz && text("timezone", { placeholder: "UTC" }, t("hint.fixed")),
    !biz && text("opaque", { inputmode }, t("hint.opaque")),
    Boolean(biz?.series) && text("max_series", { inputmode, value: biz?.max_series, required: true }),
    text("tokens", {}, t("hint.tokens")),
  );
  const clear = Boolean(biz?.token_count) && checkbox("no_tokens", t("field.no_tokens"));
  const series = !biz && checkbox("series", t("field.series"));
  const preview = !biz && h("p", { id: "preview", class: "notice", "aria-live": "polite" });
  const auto = checkbox("auto_step", t("field.auto_step"), biz?.auto_step ?? true);
  return [usual, auto, checkbox("preload", t("field.preload"), biz?.preload), h("details", {}, h("summary", {}, t("more")), rare, series, preview, clear)];
}

/**
 * Only what was changed, so that an edit does not undo another admin's.
 * @param {HTMLFormElement} form
 * @param {Biz} [biz]
 */
function differences(form, biz) {
  const data = new FormData(form);
  /** @type {Record<string, string | boolean | string[] | {digits: string}>} */
  const body = {};
  /** @param {string} name */
  const read = (name) => typed(form, name);
  for (const name of ["biz_code", "pattern", "timezone"]) if (read(name)) body[name] = read(name);
  for (const name of numbers) {
    const value = plainDigits(read(name));
    if (!/^\d*$/.test(value)) throw fieldError(form, name, t("error.number", { field: t(`field.${name}`) }));
    if (data.has(name) && value !== (biz?.[name] ?? "")) body[name] = value || "0";
  }
  // An input drops line breaks, which is no edit.
  if (read("description") !== (biz?.description ?? "").replace(/[\r\n]/g, "").trim()) body.description = read("description");
  if (read("mode") !== (biz?.mode ?? "segment")) body.mode = read("mode");
  if (data.has("preload") !== Boolean(biz?.preload)) body.preload = data.has("preload");
  if (data.has("auto_step") !== (biz?.auto_step ?? true)) body.auto_step = data.has("auto_step");
  if (read("max_age") !== (biz?.max_age ?? "")) body.max_age = read("max_age") || "0s";
  if (data.has("series")) body.series = true;
  if (read("opaque")) body.opaque = { digits: read("opaque") };
  if (data.has("no_tokens")) body.tokens = [];
  if (read("tokens")) body.tokens = read("tokens").split(/[\s,，、]+/).filter(Boolean);
  return body;
}
