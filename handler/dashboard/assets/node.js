// Says which node the page shows, and warns when a load balancer mixes several.

import { h, part, patch } from "./dom.js";
import { t } from "./language.js";

const rememberMS = 30_000;

/** @type {Map<string, number>} when each node was last on the page */
const seen = new Map();

/**
 * @param {import("./types.js").Status | undefined} status
 * @param {string | undefined} listNode the node that the table came from
 */
export function showNode(status, listNode) {
  document.title = status ? `${status.node} · idmint` : "idmint";
  if (!status) {
    seen.clear();
    patch(part("node"));
    return;
  }
  patch(part("node"), h("span", {}, t("node")), h("strong", {}, status.node), h("small", {}, status.version));

  const list = listNode ?? status.node;
  seen.set(status.node, Date.now()).set(list, Date.now());
  for (const [node, time] of seen) if (Date.now() - time > rememberMS) seen.delete(node);
  part("mixed").hidden = seen.size < 2;
  patch(part("mixed"), t("node.mixed", { nodes: [...seen.keys()].sort().join(", "), status: status.node, list }));
}
