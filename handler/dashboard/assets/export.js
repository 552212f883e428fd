// Saves all bizs as a file.

import { download } from "./api.js";
import { checkbox, field, openDialog, select } from "./dialog.js";
import { h } from "./dom.js";
import { t } from "./language.js";
import { may } from "./role.js";

export function exportBizs() {
  openDialog({
    title: t("export.title"),
    body: [
      field(t("export.format"), select("format", [["csv", "CSV"], ["json", "JSON"]])),
      may("editor") && checkbox("secrets", t("export.secrets")),
      may("editor") && h("small", {}, t("export.hint")),
    ],
    action: t("export"),
    async submit(data, close) {
      const format = String(data.get("format"));
      await download(`/admin/export?format=${format}&secrets=${data.has("secrets")}`, `idmint-bizs.${format}`);
      close();
    },
  });
}
