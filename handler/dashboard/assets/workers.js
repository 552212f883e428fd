// The worker IDs in the registry. Ages are by the database's clock, which is the same whichever node answers.

import { h, part, patch } from "./dom.js";
import { between, duration, exact, localTime } from "./format.js";
import { t } from "./language.js";
import { badge, table } from "./widgets.js";

/** @typedef {import("./types.js").Worker} Worker */

/** Every live worker is shown. Stopped ones fill the table up to this. */
const usualRows = 12;

/** @param {import("./types.js").Cluster} cluster */
export function hasSnowflake({ nodes }) {
  return nodes.some(({ snowflake }) => snowflake);
}

/**
 * @param {import("./types.js").Cluster | undefined} cluster
 * @param {import("./feed.js").Feed<Worker[]>} feed
 */
export function showWorkers(cluster, { value = [], problem }) {
  part("workers").hidden = !cluster || !hasSnowflake(cluster);
  if (!cluster) return;
  const isDown = problem !== undefined && problem.status !== 404; // which is from a node that serves only segments
  const live = value.filter((worker) => worker.live);
  const stopped = value.filter((worker) => !worker.live).sort((a, b) => between(a.last_seen, b.last_seen));
  const shown = [...live, ...stopped].slice(0, Math.max(live.length, usualRows));
  const headings = [t("workers.id"), t("node"), t("nodes.state"), t("nodes.seen")];
  const rows = shown.map((worker) => ({ key: String(worker.worker), cells: cells(worker, cluster) }));
  patch(
    part("workers"),
    h("header", {}, h("h2", {}, t("workers")), !isDown && h("small", {}, t("workers.count", { count: live.length }))),
    isDown && h("div", { class: "notice" }, t("workers.down"), h("small", {}, problem.message)),
    !isDown && table("workers", headings, rows),
    !isDown && shown.length < value.length && h("p", { class: "empty" }, t("workers.more", { count: exact(value.length - shown.length) })),
  );
}

/**
 * @param {Worker} worker
 * @param {import("./types.js").Cluster} cluster
 */
function cells({ worker, node, live, last_seen, reserved_until }, { time, nodes }) {
  // A worker's times are by its own node's clock.
  const ahead = nodes.find((other) => other.node === node)?.clock?.difference_ms ?? 0;
  const now = new Date(Date.parse(time) + ahead).toISOString();
  const held = between(now, reserved_until);
  const state = live ? badge(t("workers.live"), "good") : held > 0 ? badge(t("workers.held", { time: duration(held) }), "warn") : badge(t("workers.free"));
  const seen = h("span", { title: localTime(last_seen) }, t("ago", { time: duration(between(last_seen, now)) }));
  return [[h("strong", {}, String(worker))], [node || "–"], [state], [seen]];
}
