// The headline: do callers get IDs, what is the cause if not, and how long would IDs last without the stores?

import { advice, cause, names } from "./alarms.js";
import { h, part, patch } from "./dom.js";
import { duration, localTime, rough } from "./format.js";
import { t } from "./language.js";

/** @typedef {import("./types.js").Cluster} Cluster */
/** @typedef {import("./types.js").Tone} Tone */
/** @typedef {{tone: Tone, value: string, note: string}} Reading */

/**
 * Little time is normal while a buffer's size adapts, so it is red only when the store is really down.
 * @param {number} seconds
 * @param {boolean} down
 * @returns {Tone}
 */
export function urgency(seconds, down) {
  if (down) return seconds < 120 ? "bad" : "warn";
  return seconds < 30 ? "warn" : "plain";
}

/** @param {import("./types.js").BizState | undefined} state */
export function refuses(state) {
  return state === "failing" || state === "exhausted" || state === "unsupported";
}

/** @param {import("./feed.js").Feed<Cluster>} feed */
export function showVerdict({ value: cluster, problem, time }) {
  const { tone, value, note } = problem ? silence(problem.message, cluster && time) : cluster ? headline(cluster) : { tone: "plain", value: t("loading"), note: "" };
  patch(
    part("verdict"),
    h("div", { class: `headline ${tone}` }, h("h2", { "aria-live": "polite" }, value), h("p", {}, note)),
    cluster && h("div", { class: "tiles" }, ...tiles(cluster)),
  );
}

/**
 * @param {string} detail
 * @param {number | undefined} since the time of the last answer
 * @returns {Reading}
 */
function silence(detail, since) {
  return { tone: "bad", value: t("verdict.silent"), note: since ? `${detail} ${t("verdict.silent.note", { time: localTime(since) })}` : detail };
}

/**
 * @param {Cluster} cluster
 * @returns {Reading}
 */
function headline({ callers, findings, bizs, stores, more_bizs }) {
  const [first] = findings;
  if (!first && callers === "served") {
    return { tone: "good", value: t("verdict.ready"), note: stores.map(({ store, kind }) => t(`store.${store}`, { kind })).join(" · ") };
  }
  const refused = bizs.filter((biz) => (refuses(biz.state) || biz.state === "halted") && biz.refused).map((biz) => biz.biz_code);
  const note = [refused.length > 0 && t("verdict.refused", { bizs: names(refused) }), more_bizs && t("verdict.more", { count: more_bizs }), first && advice(first)];
  return {
    tone: callers === "failing" ? "bad" : "warn",
    value: [first && cause(first), t(`callers.${callers}`)].filter(Boolean).join(t("gap")),
    note: note.filter(Boolean).join(t("gap")),
  };
}

/** @param {Cluster} cluster */
function tiles(cluster) {
  const { nodes } = cluster;
  const rates = nodes.flatMap(({ segment, snowflake }) => [segment, snowflake].flatMap((part) => part?.rate ?? []));
  const running = nodes.filter(({ state }) => state !== "stopped");
  const serving = t("tile.rate.nodes", { seen: running.filter(({ clock }) => clock).length, count: running.length });
  return [
    nodes.some(({ segment }) => segment) && tile(t("tile.segment"), segmentLeft(cluster)),
    nodes.some(({ snowflake }) => snowflake) && tile(t("tile.snowflake"), windowLeft(cluster)),
    rates.length > 0 && tile(t("tile.rate"), { tone: "plain", value: t("perSecond", { rate: rough(rates.reduce((a, b) => a + b)) }), note: serving }),
  ];
}

/**
 * @param {string} title
 * @param {Reading} reading
 */
function tile(title, { tone, value, note }) {
  return h("div", { class: `card tile ${tone}` }, h("h3", {}, title), h("strong", {}, value), h("p", {}, note));
}

/**
 * A biz that fails already is a footnote, and does not hide the one that is next.
 * @param {Cluster} cluster
 * @returns {Reading}
 */
function segmentLeft({ bizs }) {
  const failing = bizs.filter(({ state }) => state === "failing").map(({ biz_code }) => biz_code);
  const footnote = failing.length ? t("tile.segment.dry", { bizs: names(failing) }) : "";
  const draining = bizs.filter(({ state, seconds_left }) => !refuses(state) && seconds_left !== undefined);
  const next = draining.sort((a, b) => Number(a.seconds_left) - Number(b.seconds_left)).at(0);
  if (next?.seconds_left === undefined) {
    return footnote ? { tone: "bad", value: duration(0), note: footnote } : { tone: "plain", value: t("idle"), note: t("tile.segment.idle") };
  }
  const note = [t("tile.segment.note", { biz: next.biz_code }), footnote].join(t("gap"));
  return { tone: urgency(next.seconds_left, next.state === "buffered"), value: duration(next.seconds_left), note };
}

/**
 * @param {Cluster} cluster
 * @returns {Reading}
 */
function windowLeft({ nodes, stores }) {
  const windows = nodes.flatMap(({ node, snowflake }) => (snowflake?.seconds_left === undefined ? [] : { node, seconds: snowflake.seconds_left }));
  const [first] = windows.sort((a, b) => a.seconds - b.seconds);
  if (!first) return { tone: "bad", value: t("tile.stopped"), note: t("tile.snowflake.none") };
  const down = stores.some(({ store, state }) => store === "registry" && state !== "up");
  return { tone: urgency(first.seconds, down), value: duration(first.seconds), note: t("tile.snowflake.note", { node: first.node }) };
}
