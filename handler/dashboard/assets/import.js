// Imports a file: a dry run as soon as it is chosen, and the real one when that is confirmed.

import { names } from "./alarms.js";
import { asProblem, Problem, send } from "./api.js";
import { arm, ask, field, openDialog, select, toast } from "./dialog.js";
import { h, patch } from "./dom.js";
import { exact } from "./format.js";
import { showReport } from "./importreport.js";
import { t } from "./language.js";
import { bar, scroller, table } from "./widgets.js";

/** @typedef {import("./types.js").Report} Report */
/** @typedef {import("./types.js").Progress} Progress */
/** @typedef {Progress | {report: Report} | {problem: import("./types.js").ProblemBody}} Line */

/** The node stops reading a file at so many errors. */
const mostErrors = 100;

/** Unicode, and the encodings in which Excel commonly saves CSV. */
const encodings = /** @type {const} */ (["utf-8", "gb18030", "big5", "shift_jis", "euc-kr", "windows-1250", "windows-1251", "windows-1252"]);

/** @param {() => void} changed */
export function importBizs(changed) {
  const picker = h("input", { type: "file", name: "file" });
  const encoding = select("encoding", encodings.map((name) => [name, t(`encoding.${name}`)]));
  const outcome = h("div", { id: "outcome", "aria-live": "polite" });
  const chosen = h("strong", {});
  /** Read once, so that what is imported is what was checked. */
  let bytes = new ArrayBuffer(0);
  /** @type {Report | undefined} the dry run that is shown, if it has something to import */
  let previewed;

  /** @param {Record<string, string>} query */
  const run = async (query) => {
    const focused = document.activeElement === encoding ? encoding : picker;
    previewed = undefined;
    main.disabled = picker.disabled = encoding.disabled = true;
    patch(outcome, ...progress({ phase: "check" }));
    try {
      const report = await upload(bytes, encoding.value, query, (step) => patch(outcome, ...progress(step)));
      showReport(outcome, report);
      previewed = report.dry_run && report.changes.length ? report : undefined;
      main.hidden = !report.dry_run;
      arm(main, () => previewed !== undefined);
    } catch (error) {
      const problem = asProblem(error);
      patch(outcome, lineErrors(problem));
      throw problem.errors.length ? new Problem({ detail: t("import.refused") }) : problem;
    } finally {
      picker.disabled = encoding.disabled = false;
      if (document.activeElement === document.body) focused.focus();
    }
  };
  const check = () => run({ dry_run: "true" });

  const { main, cancel, attempt } = openDialog({
    title: t("import.title"),
    body: [field(t("import.file"), picker, t("import.hint")), chosen, field(t("import.encoding"), encoding, t("import.encodingHint")), outcome],
    action: t("import"),
    async submit() {
      const report = previewed;
      if (!report || !(await confirmStops(report))) return;
      cancel.textContent = t("close"); // closing does not stop the node
      cancel.focus();
      try {
        await run({ preview: report.preview ?? "" });
      } catch (error) {
        if (asProblem(error).code !== "changed") throw error;
        await check();
        throw new Problem({ detail: t("import.stale") });
      }
      toast(t("import.done"));
      changed();
    },
  });
  main.disabled = true;
  picker.addEventListener("change", () =>
    attempt(async () => {
      const file = picker.files?.[0];
      previewed = undefined;
      main.disabled = true;
      main.hidden = false;
      patch(outcome);
      chosen.textContent = file?.name ?? "";
      if (!file) return;
      bytes = await file.arrayBuffer();
      picker.value = ""; // or choosing the same file again, corrected, would be no change
      await check();
    }),
  );
  encoding.addEventListener("change", () => chosen.textContent && attempt(check));
}

/** @param {Report} report */
async function confirmStops({ stopping, changes }) {
  const codes = changes.filter(({ stops }) => stops).map(({ biz_code }) => biz_code);
  const warning = h("p", { class: "notice" }, t("import.stops.warning", { bizs: names(codes, stopping - codes.length) }));
  return !stopping || ask({ title: t("import.stops.title"), body: [warning], action: t("import") });
}

/**
 * @param {ArrayBuffer} body
 * @param {string} encoding
 * @param {Record<string, string>} query
 * @param {(step: Progress) => void} advance
 */
async function upload(body, encoding, query, advance) {
  const headers = { "Content-Type": `application/octet-stream; charset=${encoding}` };
  const response = await send(`/admin/import?progress=true&${new URLSearchParams(query)}`, { method: "POST", headers, body });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const chunk = await reader?.read().catch(() => undefined);
    if (!chunk || chunk.done) throw new Problem({ detail: t("import.cut") });
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const text of lines.filter(Boolean)) {
      const line = /** @type {Line} */ (JSON.parse(text));
      if ("report" in line) return line.report;
      if ("problem" in line) throw new Problem(line.problem);
      advance(line);
    }
  }
}

/** @param {Progress} step */
function progress({ phase, done = 0, total = 0 }) {
  const text = total ? t(`import.${phase}`, { done: exact(done), total: exact(total) }) : t("import.sending");
  return [h("p", {}, text), bar(done / (total || 1), text)];
}

/** @param {Problem} problem */
function lineErrors({ errors }) {
  const rows = errors.map(({ line, detail }, i) => ({ key: String(i), cells: [[String(line)], [detail]] }));
  if (rows.length === 0) return null;
  return h("div", {}, scroller(table("lines", [t("import.line"), t("import.error")], rows)), rows.length >= mostErrors && h("small", {}, t("import.moreErrors")));
}
