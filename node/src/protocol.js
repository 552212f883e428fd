// The requests of the HTTP API, and how to read their answers. A malformed answer throws.
"use strict";

const { IdmintError, invalid } = require("./errors.js");

/** @import { Reply, Request } from "./server.js" */
/** @import { IssueOptions } from "../types/index.js" */

/** @typedef {{first: bigint, stride: bigint, count: number}} Range */

/**
 * The numbers that one request brought.
 * @typedef {object} Grant
 * @property {Range[]} ranges
 * @property {number} sent
 * @property {number} life milliseconds for which they may be issued; infinite unless they age
 * @property {number} room numbers left below the ceiling
 * @property {string} epoch
 */

const MAX_BATCH = 100_000;
const MAX_ID = 2n ** 63n - 1n;
const ID_BYTES = 1024; // generous, since a pattern's IDs are free text
const RANGE_BYTES = 128; // at worst, each number is a range of its own

/** @param {unknown} text */
function isName(text) {
  return typeof text === "string" && text.length > 0 && text.length <= 1024 && !/[\p{Cc}\p{Cs}]/u.test(text);
}

/**
 * Refuses the names that would change the route. The server judges the rest.
 * @param {string} biz
 * @param {string | undefined} series
 */
function checkNames(biz, series) {
  if (!isName(biz) || biz.startsWith(".") || biz.includes("/")) {
    throw invalid(`"${String(biz).slice(0, 40)}" is not a biz code`);
  }
  if (series !== undefined && !isName(series)) {
    throw invalid(`"${String(series).slice(0, 40)}" is not the name of a series`);
  }
}

/** @param {number} count */
function checkCount(count) {
  if (!Number.isInteger(count) || count < 1 || count > MAX_BATCH) {
    throw invalid(`count is ${count}, and must be 1 to ${MAX_BATCH}`);
  }
}

/**
 * @param {string} route
 * @param {Record<string, string | number | undefined>} parameters
 */
function path(route, parameters) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined) {
      query.set(name, String(value));
    }
  }
  return query.size > 0 ? `${route}?${query}` : route;
}

/** @type {(biz: string, series: string | undefined, count: number) => Request} */
function rangeRequest(biz, series, count) {
  const route = `/segment/range/${encodeURIComponent(biz)}`;
  return { method: "GET", path: path(route, { count, series }), biz, limit: count * RANGE_BYTES };
}

/** @type {(biz: string, series: string | undefined) => Request} */
function checkRequest(biz, series) {
  return { method: "HEAD", path: path(`/segment/range/${encodeURIComponent(biz)}`, { series }), biz, limit: 0 };
}

/** @type {(biz: string, count: number, options: IssueOptions) => Request} */
function batchRequest(biz, count, { series, key, date }) {
  checkNames(biz, series);
  checkCount(count);
  if (key !== undefined && !isName(key)) {
    throw invalid("key must be a string that is not empty");
  }
  if (date !== undefined && (typeof date !== "string" || !/^\d{4}-\d\d-\d\d$/.test(date))) {
    throw invalid("date must be a string like 2026-12-24");
  }
  const route = `/segment/get/${encodeURIComponent(biz)}`;
  return { method: "GET", path: path(route, { count, series, key, date }), biz, limit: count * ID_BYTES };
}

/** @type {(count: number, tag?: number) => Request} */
function snowflakeRequest(count, tag) {
  checkCount(count);
  return { method: "GET", path: path("/snowflake/get", { count, tag }), biz: "", limit: count * ID_BYTES };
}

/** @type {(reply: Reply, count: number) => string[]} */
function readIds(reply, count) {
  const { ids } = JSON.parse(reply.body);
  if (!Array.isArray(ids) || ids.length !== count || !ids.every((text) => typeof text === "string" && text)) {
    throw new Error(`not a list of ${count} IDs`);
  }
  return ids;
}

/** @param {unknown} text */
function readNumber(text) {
  const number = typeof text === "string" && /^\d{1,19}$/.test(text) ? BigInt(text) : 0n;
  if (number < 1n || number > MAX_ID) {
    throw new Error(`${String(text).slice(0, 40)} is not an ID`);
  }
  return number;
}

/** @type {(reply: Reply, count: number) => bigint[]} */
function readNumbers(reply, count) {
  return readIds(reply, count).map(readNumber);
}

/** @type {(item: {first: unknown, last: unknown, stride: number}) => Range} */
function readRange(item) {
  const first = readNumber(item.first);
  const last = readNumber(item.last);
  const stride = Number.isSafeInteger(item.stride) ? BigInt(item.stride) : 0n;
  if (stride < 1n || last < first || (last - first) % stride !== 0n) {
    throw new Error(`a range from ${first} to ${last} by ${stride}`);
  }
  return { first, stride, count: Number((last - first) / stride) + 1 };
}

/** @type {(reply: Reply, count: number) => Grant} */
function readRanges(reply, count) {
  const body = JSON.parse(reply.body);
  if (!Array.isArray(body.ranges)) {
    throw new Error("no ranges");
  }
  /** @type {Range[]} */
  const ranges = body.ranges.map(readRange);
  const total = ranges.reduce((sum, range) => sum + range.count, 0);
  if (total !== count) {
    throw new Error(`${total} numbers instead of ${count}`);
  }
  const life = body.life_ms ?? Infinity;
  if (typeof life !== "number" || life < 0) {
    throw new Error("a wrong life_ms");
  }
  const room = reply.number("idmint-room") ?? Infinity;
  return { ranges, sent: reply.sent, life, room, epoch: reply.header("idmint-epoch") };
}

/**
 * The error, if the fault is the request's, so that repeating it would not help.
 * @param {Reply} reply
 */
function readRefusal(reply) {
  const code = reply.header("idmint-code");
  if (!code || reply.status < 400 || reply.status >= 500) {
    return undefined;
  }
  return new IdmintError(code, describe(reply), { status: reply.status, maxCount: reply.number("idmint-max-count") });
}

/** @param {Reply} reply */
function describe(reply) {
  const summary = `${reply.status} ${reply.header("idmint-code")}`.trimEnd();
  try {
    const { detail } = JSON.parse(reply.body);
    return detail ? `${summary}: ${detail}` : summary;
  } catch {
    return summary;
  }
}

module.exports = {
  batchRequest,
  checkNames,
  checkRequest,
  describe,
  rangeRequest,
  readIds,
  readNumbers,
  readRanges,
  readRefusal,
  snowflakeRequest,
};
