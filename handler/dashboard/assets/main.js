// Signs in and out, and joins the feeds to the parts of the page.

import { showAlarms } from "./alarms.js";
import { call, hasToken, setToken } from "./api.js";
import { loadPage, showBizs, startBizs } from "./bizs.js";
import { clearDecoded, startDecoder } from "./decoder.js";
import { closeDialog } from "./dialog.js";
import { input, part } from "./dom.js";
import { Feed } from "./feed.js";
import { switchLanguage, t, translatePage } from "./language.js";
import { showNode } from "./node.js";
import { startTheme } from "./theme.js";
import { showVerdict } from "./verdict.js";
import { showWorkers } from "./workers.js";

/** @typedef {import("./types.js").Status} Status */
/** @typedef {import("./types.js").Worker} Worker */

const status = new Feed(async () => /** @type {Status} */ (await call("GET", "/admin/status")), show);
const page = new Feed(loadPage, show);
const workers = new Feed(async () => /** @type {{items: Worker[]}} */ (await call("GET", "/admin/workers")).items, show);

function show() {
  const { value, problem } = status;
  if (problem && (!value || problem.status === 401)) {
    signOut(problem.status === 401 ? t("signIn.refused", { detail: problem.message }) : problem.message);
    return;
  }
  page.run(Boolean(value?.segment));
  workers.run(Boolean(value?.snowflake));
  part("sign-in").hidden = Boolean(value);
  part("board").hidden = part("sign-out").hidden = !value;
  showNode(value, page.problem ? undefined : page.value?.node);
  if (!value) return;
  input("token").value = "";
  part("board").classList.toggle("stale", Boolean(problem));
  part("decode-opaque").hidden = !value.segment;
  showVerdict(value, problem && status.time);
  showAlarms(value.alarms);
  showBizs(value, page);
  showWorkers(value, workers);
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
  page.refresh();
});
startDecoder(() => Boolean(status.value?.snowflake));
if (hasToken()) status.run(true);
else signOut("");
