// The modal dialog, the question that may come over it, their fields, and the line that confirms a change.

import { asProblem } from "./api.js";
import { h, part } from "./dom.js";
import { t } from "./language.js";

/** @typedef {import("./dom.js").Child} Child */

const dialog = /** @type {HTMLDialogElement} */ (part("dialog"));
const question = /** @type {HTMLDialogElement} */ (part("question"));
const toastMS = 5000;
/** Longer than a double click or a double tap, and too short to read a warning in. */
const armingMS = 700;
let toastTimer = 0;

// The second half of a double click lands on whatever the first has put under the pointer.
for (const modal of [dialog, question]) {
  modal.addEventListener("click", ignoreSecondClick, true);
  modal.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
}

/** @param {MouseEvent} event */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

/**
 * Enables a button a moment after its warning has appeared.
 * @param {HTMLButtonElement} button
 * @param {() => boolean} [wanted] asked when that moment has passed
 */
export function arm(button, wanted = () => true) {
  button.disabled = true;
  setTimeout(() => (button.disabled = !wanted()), armingMS);
}

/**
 * Asks over the open dialog, which stays as it is. Only a choice of the red button is a yes.
 * @param {{title: string, body: Child[], action: string}} options
 * @returns {Promise<boolean>}
 */
export function ask({ title, body, action }) {
  const back = h("button", { name: "back", value: "" }, t("back"));
  const agree = h("button", { name: "agree", value: "yes", class: "primary danger" }, action);
  question.replaceChildren(h("form", { method: "dialog" }, h("h2", { id: "question-title" }, title), ...body, h("footer", {}, back, agree)));
  question.returnValue = "";
  question.showModal();
  // Not on a button, so that a second Enter neither answers the question nor sends it away.
  question.focus();
  arm(agree);
  return new Promise((resolve) => question.addEventListener("close", () => resolve(question.returnValue === "yes"), { once: true }));
}

/**
 * Shows a form, in place of any that is open. An error from submit is shown in it.
 * @param {object} options
 * @param {string} options.title
 * @param {Child[]} options.body
 * @param {string} [options.action] the main button's text; with none, the dialog can only be closed
 * @param {boolean} [options.danger]
 * @param {(data: FormData, close: () => void) => Promise<void> | void} [options.submit] whose close leaves a later dialog open
 */
export function openDialog({ title, body, action, danger, submit }) {
  const error = h("p", { class: "error", role: "alert" });
  const cancel = h("button", { type: "button", name: "cancel" }, t(action ? "cancel" : "close"));
  const main = h("button", { name: "confirm", class: danger ? "primary danger" : "primary" }, action);
  const form = h("form", { autocomplete: "off" }, h("h2", { id: "dialog-title" }, title), ...body, error, h("footer", {}, cancel, action && main));

  /** @param {() => Promise<void> | void} work done unless other work is under way */
  const attempt = async (work) => {
    if (form.hasAttribute("aria-busy")) return;
    form.setAttribute("aria-busy", "true");
    error.textContent = "";
    try {
      await work();
    } catch (thrown) {
      error.textContent = asProblem(thrown).message;
      error.scrollIntoView({ block: "nearest" });
      if (!dialog.open || !form.isConnected) toast(error.textContent);
    } finally {
      form.removeAttribute("aria-busy");
    }
  };
  const close = () => {
    if (form.isConnected) closeDialog();
  };
  cancel.addEventListener("click", close);
  // The browser cannot point at a field that is folded away.
  form.addEventListener("invalid", ({ target }) => target instanceof Element && unfold(target), true);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(() => submit?.(new FormData(form), close));
  });

  dialog.replaceChildren(form);
  if (!dialog.open) dialog.showModal();
  if (danger) arm(main);
  // Never a dangerous button, so that a second Enter confirms nothing.
  /** @type {HTMLElement} */ (form.querySelector("input, select, button")).focus();
  return { form, main, cancel, attempt, close };
}

/** @param {Element} control */
export function unfold(control) {
  control.closest("details")?.setAttribute("open", "");
}

export function closeDialog() {
  question.close();
  dialog.close();
}

/** @param {string} text */
export function toast(text) {
  part("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => part("toast").replaceChildren(), toastMS);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export function field(label, control, hint) {
  return h("label", { class: "field" }, h("span", {}, label), control, hint && h("small", {}, hint));
}

/**
 * @param {string} name
 * @param {string} label
 * @param {boolean} checked
 */
export function checkbox(name, label, checked = false) {
  return h("label", { class: "check" }, h("input", { type: "checkbox", name, checked }), label);
}

/**
 * @param {string} name
 * @param {[value: string, text: string][]} options
 * @param {string} [chosen]
 */
export function select(name, options, chosen) {
  return h("select", { name }, ...options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}
