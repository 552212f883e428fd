// The requests that fill one buffer.
"use strict";

const { IdmintError } = require("./errors.js");
const { FIRST_SIZE } = require("./pace.js");
const { rangeRequest, readNumbers, readRanges, snowflakeRequest } = require("./protocol.js");

/** @import { RangeBuffer } from "./buffer.js" */
/** @import { Pool } from "./pool.js" */
/** @import { Grant } from "./protocol.js" */

const MAX_REQUEST = 1_000_000;
const MAX_SNOWFLAKES = 10_000;
const ROOM_SHARE = 1000; // a fetch takes at most a thousandth of what is left below the ceiling

/** One fetch, which may take many requests. A buffer has one at a time. */
class Fetch {
  #pool;
  #buffer;
  #snowflakeAgeMs;
  #limited = false;

  /**
   * @param {Pool} pool
   * @param {RangeBuffer} buffer
   * @param {number} snowflakeAgeMs
   */
  constructor(pool, buffer, snowflakeAgeMs) {
    this.#pool = pool;
    this.#buffer = buffer;
    this.#snowflakeAgeMs = snowflakeAgeMs;
    /** Still to fetch. */
    this.wanted = Math.min(buffer.pace.size(), buffer.throttle);
  }

  /** Makes a round, and further ones for as long as asking for fewer may help at once. */
  async step() {
    for (;;) {
      const count = Math.min(this.wanted, MAX_REQUEST);
      try {
        const grant = await this.#round(count);
        this.#count(grant, count);
        return grant;
      } catch (error) {
        if (!(error instanceof IdmintError) || !this.#shrink(error, count)) {
          throw error;
        }
      }
    }
  }

  /**
   * Asks for fewer after some failures, and says whether to ask again at once.
   * @param {IdmintError} error
   * @param {number} count
   */
  #shrink(error, count) {
    const half = Math.max(Math.floor(count / 2), 1);
    if (error.maxCount && error.maxCount < count) {
      this.#buffer.maxCount = error.maxCount;
      this.wanted = error.maxCount;
      return true;
    }
    if (error.code === "exhausted" && count > 1) {
      this.wanted = half;
      return true;
    }
    this.#limited ||= error.code === "rate_limited";
    if (error.status === 429) {
      this.wanted = half;
      this.#buffer.throttle = half;
    }
    if (error.storeDown) {
      // The node may still hold enough for a smaller request.
      this.wanted = Math.max(half, Math.min(count, FIRST_SIZE));
    }
    return false;
  }

  /**
   * @param {Grant} grant
   * @param {number} count
   */
  #count(grant, count) {
    const buffer = this.#buffer;
    const share = Math.max(Math.floor(grant.room / ROOM_SHARE), FIRST_SIZE);
    buffer.pace.most = buffer.ofSnowflakes ? MAX_SNOWFLAKES : Math.min(share, buffer.maxCount);
    this.wanted = Math.min(this.wanted, buffer.pace.most) - count;
    if (!this.#limited) {
      buffer.throttle *= 2;
    }
  }

  /**
   * @param {number} count
   * @returns {Promise<Grant>}
   */
  #round(count) {
    const buffer = this.#buffer;
    if (buffer.ofSnowflakes) {
      return this.#pool.round(snowflakeRequest(count), (reply) => {
        const ranges = readNumbers(reply, count).map((first) => ({ first, stride: 1n, count: 1 }));
        return { ranges, sent: reply.sent, life: this.#snowflakeAgeMs, room: Infinity, epoch: "" };
      });
    }
    return this.#pool.round(
      rangeRequest(buffer.biz, buffer.series, count),
      (reply) => readRanges(reply, count),
      (reply) => buffer.notice(reply, performance.now()),
    );
  }
}

module.exports = { Fetch };
