// The buffers of one client, and the work in the background that fills and checks them.
"use strict";

const { CHECK_AFTER_MS, MAX_SPANS, RangeBuffer, TRUST_FOR_MS } = require("./buffer.js");
const { IdmintError, closed } = require("./errors.js");
const { Fetch } = require("./fetch.js");
const { Outcome } = require("./outcome.js");
const { PATIENCE, Pool } = require("./pool.js");
const { checkRequest } = require("./protocol.js");

/** @import { Settings } from "./settings.js" */

const KEPT_SERIES = 10_000; // beyond so many, the series that was used longest ago loses its ranges
const PROMPTLY_MS = 1000; // that a caller waits for a node, if the numbers that are held could serve it
const MAX_TASKS = 64; // beyond so many, a series starts only the work that a caller waits for
const REST_MS = 1000; // between a fetch that failed and the next fetch ahead

/** @type {(biz: string, series: string) => string} A biz's code has no slash. */
const seriesKey = (biz, series) => `${biz}/${series}`;

class Holder {
  /** @type {Map<string, RangeBuffer>} by biz; snowflake IDs are under the empty name */
  #bizs = new Map();
  /** @type {Map<string, RangeBuffer>} the one that was used longest ago first */
  #series = new Map();
  #settings;
  #tasks = 0;
  closed = false;

  /**
   * @param {Settings} settings
   * @param {string} deployment
   */
  constructor(settings, deployment) {
    this.#settings = settings;
    this.pool = new Pool(settings, deployment);
  }

  close() {
    this.closed = true;
    this.drop();
    this.pool.close();
  }

  drop() {
    for (const buffer of [...this.#bizs.values(), ...this.#series.values()]) {
      this.#forget(buffer);
    }
  }

  /**
   * @param {string} biz
   * @param {string | undefined} series
   */
  find(biz, series) {
    return series === undefined ? this.#bizs.get(biz) : this.#series.get(seriesKey(biz, series));
  }

  /**
   * Serves a caller that came at the time `since`: with a number, or with what to wait for before it tries again.
   * @param {string} biz
   * @param {string | undefined} series
   * @param {number} since
   * @returns {bigint | Promise<void>}
   */
  take(biz, series, since) {
    if (this.closed) {
      throw closed();
    }
    const now = performance.now();
    const buffer = this.#use(biz, series, now);
    buffer.endPortion(now);
    const patienceLeft = since + PROMPTLY_MS - now;
    if (patienceLeft <= 0 && buffer.fetching && buffer.hasOnlyAged(since)) {
      buffer.late = true;
    }
    if (!buffer.dropAged(since)) {
      const fetching = this.#startFetch(buffer);
      return buffer.left > 0 ? fetching.waitAtMost(patienceLeft) : fetching.wait();
    }

    if (!buffer.ofSnowflakes && since >= buffer.checked + TRUST_FOR_MS) {
      if (patienceLeft > 0 || !buffer.checking) {
        return this.#startCheck(buffer).waitAtMost(patienceLeft);
      }
      buffer.checked = now; // counts as a failed try, so that later callers do not each wait
    }

    if (series === undefined || this.#tasks < MAX_TASKS) {
      if (buffer.needsRefill(now)) {
        this.#startFetch(buffer);
      }
      if (!buffer.ofSnowflakes && now >= buffer.checked + CHECK_AFTER_MS) {
        this.#startCheck(buffer);
      }
    }
    buffer.beginPortion(now);
    return buffer.pop();
  }

  /**
   * Finds or makes a buffer, and notes its use.
   * @param {string} biz
   * @param {string | undefined} series
   * @param {number} now
   */
  #use(biz, series, now) {
    const buffer = this.find(biz, series) ?? new RangeBuffer(biz, series, this.#settings.coverMs, now);
    if (series === undefined) {
      this.#bizs.set(biz, buffer);
      return buffer;
    }
    const key = seriesKey(biz, series);
    this.#series.delete(key);
    this.#series.set(key, buffer);
    if (this.#series.size > KEPT_SERIES) {
      const [oldest] = this.#series.values();
      this.#forget(oldest);
    }
    return buffer;
  }

  /**
   * Callers that wait for the buffer try again, and what is on its way to it becomes a gap.
   * @param {RangeBuffer} buffer
   */
  #forget(buffer) {
    buffer.forgotten = true;
    buffer.drop(performance.now());
    buffer.fetching?.settle();
    buffer.checking?.settle();
    if (buffer.series === undefined) {
      this.#bizs.delete(buffer.biz);
    } else {
      this.#series.delete(seriesKey(buffer.biz, buffer.series));
    }
  }

  /** @param {RangeBuffer} buffer */
  #startFetch(buffer) {
    if (!buffer.fetching) {
      buffer.fetching = new Outcome();
      this.#track(this.#fetch(buffer));
    }
    return buffer.fetching;
  }

  /** @param {RangeBuffer} buffer */
  #startCheck(buffer) {
    if (!buffer.checking) {
      buffer.checking = new Outcome();
      this.#track(this.#check(buffer));
    }
    return buffer.checking;
  }

  /** @param {Promise<void>} task */
  #track(task) {
    this.#tasks++;
    task.finally(() => this.#tasks--);
  }

  /**
   * Asks a node whether the ranges are still good. With none in reach, they serve on.
   * @param {RangeBuffer} buffer
   */
  async #check(buffer) {
    const request = checkRequest(buffer.biz, buffer.series);
    try {
      await this.pool.round(request, () => {}, (reply) => buffer.notice(reply, performance.now()));
    } catch {
      buffer.checked = performance.now();
    }
    buffer.checking?.settle();
    buffer.checking = undefined;
  }

  /**
   * Goes on through an outage, so that the numbers are there before callers need them.
   * @param {RangeBuffer} buffer
   */
  async #fetch(buffer) {
    const fetch = new Fetch(this.pool, buffer, this.#settings.snowflakeAgeMs);
    let failures = 0;
    let again = true;
    while (again && !buffer.forgotten) {
      try {
        buffer.add(await fetch.step(), performance.now());
        failures = 0;
        again = fetch.wanted > 0 && buffer.spans.length < MAX_SPANS;
        tellCallers(buffer, undefined, again);
      } catch (error) {
        failures++;
        again = !buffer.forgotten && this.#noteFailure(buffer, error, failures);
        if (again && error instanceof IdmintError && error.code === "unavailable") {
          await this.pool.backOff(failures);
        }
      }
    }
  }

  /**
   * Returns whether the fetch goes on.
   * @param {RangeBuffer} buffer
   * @param {unknown} error
   * @param {number} failures
   */
  #noteFailure(buffer, error, failures) {
    const { code = "", retryAfterMs = REST_MS } = error instanceof IdmintError ? error : {};
    const now = performance.now();
    buffer.endPortion(now);
    buffer.late = !buffer.ofSnowflakes;
    const patient = failures < PATIENCE;
    // A biz that has never worked may not exist. Series may be many, and snowflake IDs soon age.
    const endless = buffer.worked && buffer.series === undefined && !buffer.ofSnowflakes;
    const again = code === "unavailable" ? patient || endless : patient && code === "rate_limited";
    const agedCanServe = buffer.left > 0 && buffer.pace.life < Infinity;
    if (again && patient && !agedCanServe) {
      return true;
    }
    tellCallers(buffer, error, again);
    buffer.fetchAfter = now + retryAfterMs;
    if (!again && !buffer.worked && code !== "rate_limited") {
      this.#forget(buffer); // or wrong codes would fill the memory
    }
    return again;
  }
}

/** @type {(buffer: RangeBuffer, error: unknown, again: boolean) => void} */
function tellCallers(buffer, error, again) {
  buffer.fetching?.settle(error);
  buffer.fetching = again ? new Outcome() : undefined;
}

module.exports = { Holder };
