// Signs in and out, and joins the feeds to the parts of the page.

import { showAlarms } from "./alarms.js";
import { asProblem, call, hasToken, setToken } from "./api.js";
import { showAttention } from "./attention.js";
import { loadPage, showBizs, startBizs } from "./bizs.js";
import { clearDecoded, startDecoder } from "./decoder.js";
import { closeDialog, toast } from "./dialog.js";
import { h, input, part, patch } from "./dom.js";
import { Feed } from "./feed.js";
import { showAudit } from "./history.js";
import { switchLanguage, t, translatePage } from "./language.js";
import { showNodes, startNodes } from "./nodes.js";
import { may, setRole } from "./role.js";
import { startTheme } from "./theme.js";
import { showTokens } from "./tokens.js";
import { showVerdict } from "./verdict.js";
import { hasSnowflake, showWorkers } from "./workers.js";

/** @typedef {import("./types.js").Status} Status */
/** @typedef {import("./types.js").Worker} Worker */

const status = new Feed(async () => /** @type {Status} */ (await call("GET", "/admin/status?scope=cluster")), show);
const cluster = new Feed(async () => /** @type {import("./types.js").Cluster} */ (await call("GET", "/admin/cluster")), show);
const page = new Feed(loadPage, show);
const workers = new Feed(async () => /** @type {{items: Worker[]}} */ (await call("GET", "/admin/workers")).items, show);

function show() {
  const { value, problem } = status;
  if (problem && (!value || problem.status === 401)) {
    signOut(problem.status === 401 ? t("signIn.refused", { detail: problem.message }) : problem.message);
    return;
  }
  cluster.run(Boolean(value));
  page.run(Boolean(value?.segment));
  workers.run(cluster.value !== undefined && hasSnowflake(cluster.value));
  part("sign-in").hidden = Boolean(value);
  part("board").hidden = part("sign-out").hidden = !value;
  showToken(value);
  part("audit").hidden = !value;
  part("tokens").hidden = !value || !may("admin");
  if (!value) return;
  input("token").value = "";
  part("board").classList.toggle("stale", Boolean(problem || cluster.problem));
  part("decode-opaque").hidden = !value.segment;
  showVerdict(cluster);
  showAlarms(cluster.value?.findings ?? []);
  showAttention(cluster.value);
  showNodes(cluster.value);
  showBizs(value, page, cluster.value?.bizs ?? []);
  showWorkers(cluster.value, workers);
}

/** @param {Status | undefined} status */
function showToken(status) {
  const { name, role, prefix } = status?.token ?? { name: "admin.token", role: "admin" }; // until the node has answered
  setRole(role);
  patch(part("who"), status && h("strong", {}, name), status && h("small", {}, t(`role.${role}`), prefix && ` · ${prefix}…`));
}

/** @param {string} reason */
function signOut(reason) {
  setToken(null);
  status.run(false);
  closeDialog();
  clearDecoded();
  show();
  part("sign-in-error").textContent = reason;
  input("token").focus();
  input("token").select();
}

part("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  part("sign-in-error").textContent = "";
  setToken(input("token").value.trim());
  status.run(false);
  status.run(true);
});
part("sign-out").addEventListener("click", () => {
  setToken(null);
  location.reload(); // leaves nothing in the page
});
part("audit").addEventListener("click", showAudit);
part("tokens").addEventListener("click", () => showTokens().catch((error) => toast(asProblem(error).message)));
part("language").addEventListener("click", () => {
  switchLanguage();
  translatePage();
  clearDecoded();
  show();
});

translatePage();
startTheme(/** @type {HTMLSelectElement} */ (part("theme")));
startBizs(() => {
  status.refresh();
  cluster.refresh();
  page.refresh();
});
startNodes(cluster);
startDecoder();
if (hasToken()) status.run(true);
else signOut("");
