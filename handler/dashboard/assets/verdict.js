// The headline: is the node serving, and how long would it last without its stores?

import { h, part, patch } from "./dom.js";
import { between, duration, exact, localTime, rough } from "./format.js";
import { t } from "./language.js";

/** @typedef {import("./types.js").Status} Status */
/** @typedef {import("./types.js").Tone} Tone */
/** @typedef {import("./types.js").Segment} Segment */
/** @typedef {import("./types.js").Snowflake} Snowflake */
/** @typedef {{tone: Tone, value: string, note: string}} Reading */

const namedDry = 5;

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

/**
 * @param {Status} status
 * @param {number | undefined} silentSince the time of the last answer, if the node has stopped answering
 */
export function showVerdict(status, silentSince) {
  const { tone, value, note } = silentSince ? silence(silentSince) : headline(status);
  patch(
    part("verdict"),
    h("div", { class: `headline ${tone}` }, h("h2", { "aria-live": "polite" }, value), h("p", {}, note)),
    h(
      "div",
      { class: "tiles" },
      status.segment && tile(t("tile.segment"), segmentLeft(status.segment, cannotReserve(status))),
      status.snowflake && tile(t("tile.snowflake"), windowLeft(status.snowflake, Boolean(status.registry.problem))),
      status.segment && tile(t("tile.rate"), totalRate(status.segment)),
    ),
  );
}

/** @param {Status} status */
export function isDown(status) {
  return Boolean(status.database.problem) || status.alarms.some((alarm) => alarm.kind === "database_down");
}

/**
 * Whether the buffers are running down for real. A database that answers may still refuse to write.
 * @param {Status} status
 */
export function cannotReserve(status) {
  return isDown(status) || status.alarms.some(({ kind }) => kind === "reserve_failing" || kind === "settings_changed");
}

/**
 * The bizs whose callers are refused for want of a store. One that has been dry for a minute has no rate
 * and leaves the buffers, so only its alarm still tells of it.
 * @param {Status} status
 */
function dryBizs({ segment, alarms }) {
  if (!segment) return [];
  const complete = segment.buffers.filter((usage) => usage.left !== "0").length >= segment.bizs;
  /** @param {string} biz */
  const isDry = (biz) => {
    const usage = segment.buffers.find(({ biz_code }) => biz_code === biz);
    return usage ? usage.left === "0" && usage.mode !== "redis" : complete; // Redis may hold numbers still
  };
  return alarms.flatMap(({ kind, biz }) => (kind === "reserve_failing" && biz && isDry(biz) ? biz : []));
}

/**
 * @param {string} title
 * @param {Reading} reading
 */
function tile(title, { tone, value, note }) {
  return h("div", { class: `card tile ${tone}` }, h("h3", {}, title), h("strong", {}, value), h("p", {}, note));
}

/**
 * @param {number} since
 * @returns {Reading}
 */
function silence(since) {
  return { tone: "bad", value: t("verdict.silent"), note: t("verdict.silent.note", { time: localTime(since) }) };
}

/**
 * @param {Status} status
 * @returns {Reading}
 */
function headline(status) {
  const note = status.detail || t("verdict.stores", { database: status.database.kind, registry: status.registry.kind });
  const dry = dryBizs(status);
  switch (status.status) {
    case "ready":
      return status.alarms.length ? { tone: "warn", value: t("verdict.alarms"), note } : { tone: "good", value: t("verdict.ready"), note };
    case "degraded":
      if (dry.length) return { tone: "bad", value: t(isDown(status) ? "verdict.dry" : "verdict.failing"), note: dryNote(dry) };
      if (status.segment && isDown(status)) return { tone: "warn", value: t("verdict.memory"), note: t("verdict.memory.note") };
      return { tone: "warn", value: t("verdict.degraded"), note };
    default:
      return { tone: status.status === "unavailable" ? "bad" : "warn", value: t(`verdict.${status.status}`), note };
  }
}

/** @param {string[]} dry */
function dryNote(dry) {
  return t("verdict.dry.note", { bizs: dry.slice(0, namedDry).join(", ") + (dry.length > namedDry ? ", …" : "") });
}

/**
 * A strict biz never has time in hand, so it is a footnote, and does not hide the one that matters.
 * @param {Segment} segment
 * @param {boolean} down
 * @returns {Reading}
 */
function segmentLeft({ buffers }, down) {
  const strict = buffers.filter((usage) => usage.mode === "strict").length;
  const footnote = strict ? ` ${t("tile.strict", { count: strict })}` : "";
  const first = buffers.find((usage) => usage.mode !== "strict" && usage.seconds_left !== null);
  if (!first && strict) return { tone: down ? "bad" : "plain", value: duration(0), note: footnote.trim() };
  if (!first) return { tone: "plain", value: t("idle"), note: t("tile.segment.idle") };
  const seconds = first.seconds_left ?? 0;
  return { tone: urgency(seconds, down), value: duration(seconds), note: t(down && first.left === "0" ? "tile.segment.dry" : "tile.segment.note", { biz: first.biz_code }) + footnote };
}

/**
 * @param {Snowflake} snowflake
 * @param {boolean} down
 * @returns {Reading}
 */
function windowLeft({ worker, reserved_until, clock }, down) {
  if (["refuse", "offline", "unaccepted"].includes(clock.tier)) return { tone: "bad", value: t("tile.stopped"), note: t("tile.snowflake.clock") };
  if (worker === null || !reserved_until) return { tone: "bad", value: t("tile.stopped"), note: t("tile.snowflake.none") };
  const seconds = between(clock.time, reserved_until);
  return { tone: urgency(seconds, down), value: duration(seconds), note: t("tile.snowflake.note", { worker }) };
}

/**
 * @param {Segment} segment
 * @returns {Reading}
 */
function totalRate({ bizs, buffers }) {
  const rate = buffers.reduce((sum, usage) => sum + usage.rate, 0);
  const note = t(buffers.length < bizs ? "tile.rate.some" : "tile.rate.all", { count: exact(bizs), shown: buffers.length });
  return { tone: "plain", value: t("perSecond", { rate: rough(rate) }), note };
}
