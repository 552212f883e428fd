// Failover, rate limits, and keeping to one deployment.
"use strict";

const { IdmintError, closed } = require("./errors.js");
const { describe, readRefusal } = require("./protocol.js");
const { Server } = require("./server.js");

/** @import { Reply, Request } from "./server.js" */
/** @import { Settings } from "./settings.js" */

const PATIENCE = 3; // failed rounds of all servers before a caller is told
const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 2000;

class Pool {
  #timeoutMs;
  #closed = false;
  /** In the order to try them. The list is replaced, never changed, since rounds are reading it. */
  #servers;
  /** @type {Map<string, number>} by biz */
  #limitedUntil = new Map();
  /** @type {Set<() => void>} */
  #sleepers = new Set();

  /**
   * @param {Settings} settings
   * @param {string} deployment
   */
  constructor(settings, deployment) {
    /** That of the first answer with IDs. */
    this.deployment = deployment;
    this.#timeoutMs = settings.timeoutMs;
    this.#servers = settings.servers.map((base) => new Server(base, settings));
  }

  close() {
    this.#closed = true;
    this.#servers.forEach((server) => server.closeConnections());
    this.#sleepers.forEach((wake) => wake());
  }

  /**
   * Makes rounds until one is answered, or patience runs out.
   * @template T
   * @param {Request} request
   * @param {(reply: Reply) => T} read
   */
  async call(request, read) {
    for (let failures = 1; ; failures++) {
      try {
        return await this.round(request, read);
      } catch (error) {
        const code = error instanceof IdmintError ? error.code : "";
        if (failures === PATIENCE || (code !== "unavailable" && code !== "rate_limited")) {
          throw error;
        }
        if (code === "unavailable") {
          await this.backOff(failures);
        }
      }
    }
  }

  /**
   * Tries each server at most once. After a 429 it first waits for Retry-After, or fails at once if that is long.
   * @template T
   * @param {Request} request
   * @param {(reply: Reply) => T} read
   * @param {(reply: Reply) => void} [notice] sees each usable reply, errors too
   * @returns {Promise<T>}
   */
  async round(request, read, notice) {
    if (request.method === "GET") {
      await this.#waitForLimit(request.biz);
    }
    let refusal;
    let storeDown = false;
    const reasons = [];
    for (const server of this.#servers) {
      if (this.#closed) {
        break;
      }
      let reply, results, ours;
      try {
        reply = await server.send(request);
        results = reply.status === 200 ? [read(reply)] : [];
        ours = this.#admit(server, request, reply);
      } catch (error) {
        const { message, code } = /** @type {NodeJS.ErrnoException} */ (error);
        this.#moveLast(server);
        reasons.push(`${server.base}: ${message || code}`);
        continue;
      }
      notice?.(reply);
      if (results.length > 0) {
        this.#moveFirst(server);
        return results[0];
      }
      if (reply.status === 429) {
        throw this.#noteLimit(request.biz, reply);
      }
      const refused = readRefusal(reply);
      if (!refused) {
        this.#moveLast(server);
        reasons.push(`${server.base}: ${describe(reply)}`);
        storeDown ||= reply.header("idmint-code") === "store_unavailable";
      } else if (ours) {
        throw refused;
      } else {
        refusal ??= refused; // this server may be of another deployment, where the biz does not exist
      }
    }
    if (this.#closed) {
      throw closed();
    }
    throw refusal ?? new IdmintError("unavailable", `no server is available: ${reasons.join("; ")}`, { storeDown });
  }

  /**
   * Waits after a number of failed rounds. The jitter keeps clients from returning all at once.
   * @param {number} failures
   */
  backOff(failures) {
    const longest = Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), MAX_BACKOFF_MS);
    return this.#sleep((longest / 2) * (1 + Math.random()));
  }

  /**
   * @param {number} ms
   * @returns {Promise<void>}
   */
  #sleep(ms) {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#sleepers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, ms).unref();
      this.#sleepers.add(wake);
    });
  }

  /**
   * Whether the server is known to be of our deployment. Throws if it is of another.
   * @param {Server} server
   * @param {Request} request
   * @param {Reply} reply
   */
  #admit(server, request, reply) {
    const named = reply.header("idmint-store");
    if (reply.status === 200 && request.method === "GET") {
      if (!named) {
        throw new Error("the answer names no deployment");
      }
      this.deployment ||= named;
    }
    server.deployment = named || server.deployment;
    if (!this.deployment || !server.deployment) {
      return false;
    }
    if (server.deployment !== this.deployment) {
      throw new Error(`it is of another deployment, ${server.deployment}, not ${this.deployment}`);
    }
    return true;
  }

  /** @param {Server} server */
  #moveFirst(server) {
    this.#servers = [server, ...this.#servers.filter((other) => other !== server)];
  }

  /** @param {Server} server */
  #moveLast(server) {
    this.#servers = [...this.#servers.filter((other) => other !== server), server];
  }

  /**
   * @param {string} biz
   * @param {Reply} reply
   */
  #noteLimit(biz, reply) {
    const retryAfterMs = (reply.number("retry-after") || 1) * 1000;
    const until = performance.now() + retryAfterMs;
    this.#limitedUntil.set(biz, Math.max(until, this.#limitedUntil.get(biz) ?? 0));
    return new IdmintError("rate_limited", describe(reply), { status: reply.status, retryAfterMs });
  }

  /** @param {string} biz */
  async #waitForLimit(biz) {
    const retryAfterMs = Math.ceil((this.#limitedUntil.get(biz) ?? 0) - performance.now());
    if (retryAfterMs > this.#timeoutMs) {
      const message = `biz "${biz}" is over its max_rate; try again in ${retryAfterMs} ms`;
      throw new IdmintError("rate_limited", message, { retryAfterMs });
    }
    if (retryAfterMs > 0) {
      await this.#sleep(retryAfterMs);
    } else {
      this.#limitedUntil.delete(biz);
    }
  }
}

module.exports = { PATIENCE, Pool };
