// The public methods, which types/index.d.ts describes.
"use strict";

const { startupSnapshot } = require("node:v8");
const { Holder } = require("./holder.js");
const { batchRequest, checkNames, readIds, readNumbers, snowflakeRequest } = require("./protocol.js");
const { MAX_DELAY_MS, readSettings } = require("./settings.js");

/** @import * as api from "../types/index.js" */

const { performance } = globalThis; // the global is a getter, which would cost a call for each ID
const SNOWFLAKES = ""; // in the place of a biz's code

/** @implements {api.Client} */
class Client {
  #settings;
  #holder;

  /** @param {api.ClientOptions} options */
  constructor(options) {
    this.#settings = readSettings(options);
    this.#holder = new Holder(this.#settings, "");
    if (startupSnapshot.isBuildingSnapshot()) {
      startupSnapshot.addSerializeCallback(() => this.#beforeSnapshot());
    }
  }

  /**
   * @param {string} biz
   * @param {string} [series]
   */
  next(biz, series) {
    const buffer = this.#holder.find(biz, series);
    // Only the clock can tell of a pause: a timer would fire too late, or never in a loop of awaits.
    if (buffer?.canPop(performance.now()) && biz !== SNOWFLAKES) {
      return Promise.resolve(buffer.pop());
    }
    return this.#checkAndTake(biz, series);
  }

  nextSnowflake() {
    const buffer = this.#holder.find(SNOWFLAKES, undefined);
    return buffer?.canPop(performance.now()) ? Promise.resolve(buffer.pop()) : this.#take(SNOWFLAKES, undefined);
  }

  /**
   * @param {string} biz
   * @param {number} count
   * @param {{series?: string}} [options]
   */
  async batch(biz, count, { series } = {}) {
    const request = batchRequest(biz, count, { series });
    return keepAliveFor(this.#holder.pool.call(request, (reply) => readIds(reply, count)));
  }

  /**
   * @param {string} biz
   * @param {api.IssueOptions} [options]
   */
  async issue(biz, options = {}) {
    const request = batchRequest(biz, 1, options);
    return keepAliveFor(this.#holder.pool.call(request, (reply) => readIds(reply, 1)[0]));
  }

  /**
   * @param {number} count
   * @param {{tag?: number}} [options]
   */
  async snowflakes(count, { tag } = {}) {
    const request = snowflakeRequest(count, tag);
    return keepAliveFor(this.#holder.pool.call(request, (reply) => readNumbers(reply, count)));
  }

  dropRanges() {
    this.#holder.drop();
  }

  close() {
    this.#holder.close();
  }

  /**
   * @param {string} biz
   * @param {string | undefined} series
   */
  async #checkAndTake(biz, series) {
    checkNames(biz, series);
    return this.#take(biz, series);
  }

  /**
   * @param {string} biz
   * @param {string | undefined} series
   * @returns {Promise<bigint>}
   */
  async #take(biz, series) {
    const since = performance.now();
    for (;;) {
      const taken = this.#holder.take(biz, series, since);
      if (typeof taken === "bigint") {
        return taken;
      }
      await keepAliveFor(taken);
    }
  }

  /** Every process that starts from the snapshot has the same memory, so only the deployment is kept. */
  #beforeSnapshot() {
    const old = this.#holder;
    if (!old.closed) {
      old.close();
      this.#holder = new Holder(this.#settings, old.pool.deployment);
    }
  }
}

/**
 * Work in the background lets the process exit, so a caller that waits for it must hold the process.
 * @template T
 * @param {Promise<T>} work
 */
async function keepAliveFor(work) {
  const timer = setInterval(() => {}, MAX_DELAY_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
  }
}

module.exports = { Client };
