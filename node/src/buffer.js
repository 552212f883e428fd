// The numbers that a client holds for one biz or series, or a few snowflake IDs. It does no I/O.
"use strict";

const { Pace } = require("./pace.js");

/** @import { Outcome } from "./outcome.js" */
/** @import { Grant, Range } from "./protocol.js" */
/** @import { Reply } from "./server.js" */

/**
 * A range, with when to ask for a newer one, and when it is too old. Both are infinite unless it ages.
 * @typedef {Range & {renew: number, expires: number}} Span
 */

const MAX_SPANS = 100_000; // of one buffer, but for those of one answer
const CHECK_AFTER_MS = 5000; // then a node is asked about the ranges, in the background
const TRUST_FOR_MS = 10_000; // then a caller waits for that
const DROPPING_CODES = ["halted", "unknown_biz", "unauthorized", "invalid"];

class RangeBuffer {
  // The portion is the front of the first span. Before the time "until", callers take it with no other step.
  until = 0;
  #next = 0n;
  #stride = 1n;
  #portionLeft = 0;
  #portionSize = 0;

  /** @type {Span[]} */
  spans = [];
  /** In spans, which include the portion. */
  left = 0;
  /** A fetch has succeeded. */
  worked = false;
  /** No newer range could be had promptly, so aged ones serve. */
  late = false;
  forgotten = false;

  /** @type {Outcome | undefined} */
  fetching;
  /** No fetch ahead before then, since the last one failed. */
  fetchAfter = 0;
  /** The biz's, once a server has named it. */
  maxCount = Infinity;
  /** The most to fetch since a 429. */
  throttle = Infinity;

  /** @type {Outcome | undefined} */
  checking;
  epoch = "";

  /**
   * @param {string} biz empty for snowflake IDs
   * @param {string | undefined} series
   * @param {number} coverMs
   * @param {number} now
   */
  constructor(biz, series, coverMs, now) {
    this.biz = biz;
    this.series = series;
    this.ofSnowflakes = biz === "";
    this.pace = new Pace(coverMs, now);
    /** When a node last vouched for the ranges, or could not be reached. */
    this.checked = now;
  }

  /** @param {number} now */
  canPop(now) {
    return this.#portionLeft > 0 && now < this.until;
  }

  pop() {
    const id = this.#next;
    this.#next = id + this.#stride;
    this.#portionLeft--;
    return id;
  }

  /**
   * The buffer must hold some numbers, and the last portion must have ended.
   * @param {number} now
   */
  beginPortion(now) {
    const span = this.spans[0];
    this.#next = span.first;
    this.#stride = span.stride;
    this.#portionSize = Math.min(span.count, this.pace.portion());
    this.#portionLeft = this.#portionSize;
    this.until = this.late ? Infinity : firstAfter(now, span.renew, span.expires);
    if (!this.ofSnowflakes) {
      this.until = Math.min(this.until, firstAfter(now, this.checked + CHECK_AFTER_MS, this.checked + TRUST_FOR_MS));
    }
  }

  /**
   * Takes what callers have used out of the first span, and measures the rate.
   * @param {number} now
   */
  endPortion(now) {
    const used = this.#portionSize - this.#portionLeft;
    this.#portionSize = 0;
    this.#portionLeft = 0;
    this.pace.count(used, now);
    if (used === 0) {
      return;
    }
    const span = this.spans[0];
    span.first = this.#next;
    span.count -= used;
    this.left -= used;
    if (span.count === 0) {
      this.spans.shift();
    }
  }

  /** @param {number} now */
  drop(now) {
    this.endPortion(now);
    this.spans = [];
    this.left = 0;
  }

  /**
   * Whether a biz's newest range was too old when a caller came. Old snowflake IDs are of no use at all.
   * @param {number} since
   */
  hasOnlyAged(since) {
    return !this.ofSnowflakes && this.left > 0 && this.spans[this.spans.length - 1].expires < since;
  }

  /**
   * Drops the spans that were too old when a caller came, and says whether one is left that can serve it.
   * Those of a biz are kept until a newer one arrives.
   * @param {number} since
   */
  dropAged(since) {
    if (this.hasOnlyAged(since)) {
      return this.late;
    }
    while (this.left > 0 && this.spans[0].expires < since) {
      this.left -= this.spans[0].count;
      this.spans.shift();
    }
    return this.left > 0;
  }

  /**
   * For a buffer that holds some numbers.
   * @param {number} now
   */
  needsRefill(now) {
    if (now < this.fetchAfter || this.spans.length >= MAX_SPANS) {
      return false;
    }
    return this.left <= this.pace.due() || now >= this.spans[this.spans.length - 1].renew;
  }

  /**
   * Keeps rule V11: ranges are dropped when a node says that their biz has changed.
   * @param {Reply} reply
   * @param {number} now
   */
  notice(reply, now) {
    const code = reply.header("idmint-code");
    const epoch = reply.header("idmint-epoch");
    const onlyTooMany = code === "invalid" && reply.number("idmint-max-count") !== undefined;
    if (DROPPING_CODES.includes(code) && !onlyTooMany) {
      this.drop(now);
    } else if (epoch || reply.status === 200) {
      if (epoch !== this.epoch) {
        this.drop(now);
      }
      this.epoch = epoch;
      this.checked = Math.max(this.checked, reply.sent);
    }
  }

  /**
   * @param {Grant} grant
   * @param {number} now
   */
  add(grant, now) {
    this.endPortion(now);
    const heldNeverAge = this.spans.at(-1)?.expires === Infinity;
    if (grant.epoch !== this.epoch || (grant.life < Infinity && (this.late || heldNeverAge))) {
      this.drop(now);
    }
    // Later news was of ranges that are gone. These may have been drawn just before a halt.
    if (this.left === 0) {
      this.checked = grant.sent;
    }
    this.epoch = grant.epoch;
    this.pace.life = grant.life;
    const renew = grant.sent + grant.life * 0.75;
    const expires = grant.sent + grant.life;
    for (const { first, stride, count } of grant.ranges) {
      this.#append({ first, stride, count, renew, expires });
    }
    this.worked = true;
    this.late = false;
  }

  /** @param {Span} span */
  #append(span) {
    this.left += span.count;
    const last = this.spans.at(-1);
    const continues = last?.stride === span.stride && last.first + BigInt(last.count) * last.stride === span.first;
    if (continues && last.expires === span.expires) {
      last.count += span.count;
    } else {
      this.spans.push(span);
    }
  }
}

/** @type {(now: number, sooner: number, later: number) => number} */
function firstAfter(now, sooner, later) {
  return now < sooner ? sooner : later;
}

module.exports = { CHECK_AFTER_MS, MAX_SPANS, RangeBuffer, TRUST_FOR_MS };
