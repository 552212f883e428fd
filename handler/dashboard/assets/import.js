// Imports a file: a dry run as soon as it is chosen, and the real one when that is confirmed.

import { asProblem, Problem, send } from "./api.js";
import { field, openDialog, select, toast } from "./dialog.js";
import { h, patch } from "./dom.js";
import { exact } from "./format.js";
import { difference } from "./history.js";
import { t } from "./language.js";
import { badge, bar, scroller, table } from "./widgets.js";

/** @typedef {import("./types.js").Report} Report */
/** @typedef {import("./types.js").Progress} Progress */
/** @typedef {Progress | {report: Report} | {problem: import("./types.js").ProblemBody}} Line */

/** How many changes are shown at first, and with each click on More. */
const atOnce = 500;

/** Unicode, and the encodings in which Excel commonly saves CSV. */
const encodings = /** @type {const} */ (["utf-8", "gb18030", "big5", "shift_jis", "euc-kr", "windows-1250", "windows-1251", "windows-1252"]);

/** @param {() => void} changed */
export function importBizs(changed) {
  const picker = h("input", { type: "file", name: "file" });
  const encoding = select("encoding", encodings.map((name) => [name, t(`encoding.${name}`)]));
  const outcome = h("div", { id: "outcome", "aria-live": "polite" });
  /** Read once, so that what is imported is what was checked. */
  let bytes = new ArrayBuffer(0);
  const chosen = h("strong", {});

  /** @param {boolean} dryRun */
  const run = async (dryRun) => {
    const focused = document.activeElement === encoding ? encoding : picker;
    main.disabled = picker.disabled = encoding.disabled = true;
    patch(outcome, ...progress({ phase: "check" }));
    try {
      const report = await upload(bytes, encoding.value, dryRun, (step) => patch(outcome, ...progress(step)));
      let count = atOnce;
      patch(outcome, ...summary(report, count));
      outcome.onclick = ({ target }) => {
        if (target instanceof HTMLButtonElement) patch(outcome, ...summary(report, (count += atOnce)));
      };
      main.disabled = !dryRun || !report.changes?.length;
      main.hidden = !dryRun;
    } catch (error) {
      const problem = asProblem(error);
      patch(outcome, lineErrors(problem));
      throw problem.errors.length ? new Problem({ detail: t("import.refused") }) : problem;
    } finally {
      picker.disabled = encoding.disabled = false;
      if (document.activeElement === document.body) focused.focus();
    }
  };

  const { main, cancel, attempt } = openDialog({
    title: t("import.title"),
    body: [field(t("import.file"), picker, t("import.hint")), chosen, field(t("import.encoding"), encoding, t("import.encodingHint")), outcome],
    action: t("import"),
    async submit() {
      cancel.textContent = t("close"); // closing does not stop the node
      cancel.focus();
      await run(false);
      toast(t("import.done"));
      changed();
    },
  });
  main.disabled = true;
  picker.addEventListener("change", () =>
    attempt(async () => {
      const file = picker.files?.[0];
      main.disabled = true;
      main.hidden = false;
      patch(outcome);
      chosen.textContent = file?.name ?? "";
      if (!file) return;
      bytes = await file.arrayBuffer();
      picker.value = ""; // or choosing the same file again, corrected, would be no change
      await run(true);
    }),
  );
  encoding.addEventListener("change", () =>
    attempt(async () => {
      if (!chosen.textContent) return;
      main.hidden = false;
      await run(true);
    }),
  );
}

/**
 * @param {ArrayBuffer} body
 * @param {string} encoding
 * @param {boolean} dryRun
 * @param {(step: Progress) => void} advance
 */
async function upload(body, encoding, dryRun, advance) {
  const headers = { "Content-Type": `application/octet-stream; charset=${encoding}` };
  const response = await send(`/admin/import?progress=true&dry_run=${dryRun}`, { method: "POST", headers, body });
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

/**
 * Lifts come first, since they cannot be undone.
 * @param {Report} report
 * @param {number} count
 */
function summary(report, count) {
  const counts = /** @type {const} */ (["created", "updated", "unchanged", "kept"]);
  const all = ["lift", "update", "create"].flatMap((wanted) => (report.changes ?? []).filter(({ action }) => action === wanted));
  const changes = all.slice(0, count).map(({ line, biz_code, action, max_id, before, after }) => ({
    key: biz_code,
    cells: [[String(line)], [biz_code], [badge(t(`action.${action}`), action === "lift" ? "warn" : "plain")], difference(before, after ?? { max_id })],
  }));
  const verdict = !report.dry_run ? "import.done" : changes.length ? "import.checked" : "import.nothing";
  return [
    h("p", { class: "advice" }, t(verdict)),
    h("div", { class: "counts" }, ...counts.map((name) => h("div", {}, h("strong", {}, exact(report[name])), h("small", {}, t(`import.${name}`))))),
    ...(report.notes ?? []).map((note) => h("small", {}, note)),
    report.dry_run && changes.length > 0 && scroller(table("lines", [t("import.line"), t("column.biz"), t("import.change"), t("import.values")], changes)),
    report.dry_run && changes.length < all.length && h("button", { type: "button", name: "more" }, t("import.more", { count: exact(all.length - changes.length) })),
    report.dry_run && all.length < report.created + report.updated && h("small", {}, t("import.first", { count: exact(report.created + report.updated - all.length) })),
  ];
}

/** @param {Problem} problem */
function lineErrors({ errors }) {
  const rows = errors.map(({ line, detail }, i) => ({ key: String(i), cells: [[String(line)], [detail]] }));
  return rows.length > 0 && scroller(table("lines", [t("import.line"), t("import.error")], rows));
}
