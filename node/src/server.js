// HTTP to one server. It follows no redirect, which could take a token elsewhere.
"use strict";

/** @import { Agent, IncomingHttpHeaders } from "node:http" */
/** @import { Settings } from "./settings.js" */

/**
 * @typedef {object} Request
 * @property {"GET" | "HEAD"} method
 * @property {string} path
 * @property {string} biz whose token and rate limit apply; empty for snowflake IDs
 * @property {number} limit bytes that the IDs of the answer may take
 */

const SPARE_BYTES = 16 << 10; // for an error, or for what surrounds the IDs
const IDLE_MS = 60_000; // below the servers', so that it is the client that hangs up

class Reply {
  /**
   * @param {number} status
   * @param {IncomingHttpHeaders} headers
   * @param {string} body
   * @param {number} sent when the request was
   */
  constructor(status, headers, body, sent) {
    this.status = status;
    this.headers = headers;
    this.body = body;
    this.sent = sent;
  }

  /** @param {string} name in lower case */
  header(name) {
    return String(this.headers[name] ?? "");
  }

  /** @param {string} name in lower case */
  number(name) {
    const text = this.header(name);
    return /^\d{1,19}$/.test(text) ? Number(text) : undefined;
  }
}

class Server {
  /** As last seen. */
  deployment = "";
  #settings;
  /** @type {Agent | undefined} */
  #agent;

  /**
   * @param {string} base
   * @param {Settings} settings
   */
  constructor(base, settings) {
    this.base = base;
    this.#settings = settings;
  }

  /** Also ends the requests that are under way. */
  closeConnections() {
    this.#agent?.destroy();
    this.#agent = undefined;
  }

  /**
   * Rejects if no whole answer comes in time. Neither its socket nor its timer keeps the process alive.
   * @param {Request} request
   * @param {number} sent
   * @returns {Promise<Reply>}
   */
  send(request, sent = performance.now()) {
    const { timeoutMs, tls, tokens } = this.#settings;
    // Loaded late, so that a startup snapshot with an unused client does not have to hold them.
    const http = this.base.startsWith("https:") ? require("node:https") : require("node:http");
    this.#agent ??= new http.Agent({ .../** @type {object} */ (tls), keepAlive: true, timeout: IDLE_MS });
    const agent = this.#agent;
    /** @type {Record<string, string>} */
    const headers = { accept: "application/json" };
    const token = tokens.get(request.biz) ?? this.#settings.token;
    if (token) {
      headers.authorization = Buffer.from(`Bearer ${token}`).toString("latin1"); // so that it is sent as UTF-8
    }

    return new Promise((resolve, reject) => {
      const outgoing = http.request(this.base + request.path, { method: request.method, agent, headers });
      let mayRepeat = true;
      /** @param {string} reason */
      const abandon = (reason) => {
        mayRepeat = false;
        reject(new Error(reason));
        outgoing.destroy();
      };
      const timeLeft = Math.max(sent + timeoutMs - performance.now(), 1);
      const timer = setTimeout(abandon, timeLeft, `no answer within ${timeoutMs} ms`).unref();
      outgoing.on("close", () => clearTimeout(timer));
      outgoing.on("socket", (socket) => socket.unref());
      outgoing.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
        const hungUpWhileIdle = outgoing.reusedSocket && error.code === "ECONNRESET";
        if (hungUpWhileIdle && mayRepeat && agent === this.#agent) {
          resolve(this.send(request, sent));
        } else {
          reject(error);
        }
      });
      outgoing.on("response", (response) => {
        mayRepeat = false;
        /** @type {Buffer[]} */
        const parts = [];
        let size = 0;
        response.on("data", (part) => {
          parts.push(part);
          size += part.length;
          if (size > request.limit + SPARE_BYTES) {
            abandon("the answer is too long");
          }
        });
        response.on("error", reject);
        response.on("end", () => {
          resolve(new Reply(response.statusCode ?? 0, response.headers, Buffer.concat(parts).toString(), sent));
        });
      });
      outgoing.end();
    });
  }
}

module.exports = { Reply, Server };
