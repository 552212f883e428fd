// The teams' tokens: the list, a new one, and a revocation.

import { call } from "./api.js";
import { ask, field, openDialog, select, toast } from "./dialog.js";
import { h, part } from "./dom.js";
import { localTime } from "./format.js";
import { inFormWords } from "./formerror.js";
import { t } from "./language.js";
import { scroller, table } from "./widgets.js";

/** @typedef {import("./types.js").Token} Token */

export async function showTokens() {
  const { items } = /** @type {{items: Token[]}} */ (await call("GET", "/admin/tokens"));
  const rows = items.map(({ name, role, prefix, created }) => ({
    key: name,
    cells: [
      [h("strong", {}, name), h("small", {}, localTime(created))],
      [t(`role.${role}`), h("small", {}, prefix ? `${prefix}…` : t("tokens.all"))],
      [h("div", { class: "controls" }, h("button", { type: "button", name: "revoke", value: name, class: "danger" }, t("revoke")))],
    ],
  }));
  const headings = [t("field.name"), t("field.role"), t("revoke")];
  const list = h("div", { class: "listing tall" }, rows.length ? scroller(table("tokens", headings, rows)) : h("p", { class: "empty" }, t("tokens.none")));
  const { attempt, cancel } = openDialog({ title: t("tokens"), body: [list], action: t("tokens.add"), submit: addToken });
  cancel.textContent = t("close");
  cancel.focus();
  list.addEventListener("click", ({ target }) => target instanceof HTMLButtonElement && attempt(() => revoke(target.value)));
}

/** @param {string} name */
async function revoke(name) {
  if (!(await ask({ title: t("revoke.title", { name }), body: [h("p", { class: "notice" }, t("revoke.warning"))], action: t("revoke") }))) return;
  await call("DELETE", `/admin/tokens/${encodeURIComponent(name)}`);
  toast(t("done.revoke", { name }));
  await showTokens();
}

function addToken() {
  const plain = { spellcheck: "false", autocapitalize: "off" };
  const roles = select("role", [["viewer", t("role.viewer")], ["editor", t("role.editor")], ["admin", t("role.admin")]]);
  const { form } = openDialog({
    title: t("tokens.add"),
    body: [
      field(t("field.name"), h("input", { name: "name", required: true, placeholder: "payments", ...plain })),
      field(t("field.role"), roles, t("hint.role")),
      field(t("field.prefix"), h("input", { name: "prefix", placeholder: "pay.", ...plain }), t("hint.prefix")),
    ],
    action: t("tokens.make"),
    async submit(data) {
      const made = await call("POST", "/admin/tokens", Object.fromEntries(data)).catch((error) => Promise.reject(inFormWords(form, error)));
      showSecret(/** @type {Token} */ (made));
    },
  });
}

/**
 * The focus is on the secret, so that a second Enter does not close what cannot be shown again.
 * @param {Token} token
 */
function showSecret({ name, token }) {
  const secret = h("input", { name: "secret", class: "mono", readonly: true, value: token });
  openDialog({ title: t("tokens.made", { name }), body: [field(t("signIn.token"), secret), h("p", { class: "notice" }, t("tokens.once"))] });
  secret.select();
  part("dialog").addEventListener("close", () => secret.remove(), { once: true });
}
