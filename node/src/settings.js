// A client's settings, and the checks of them.
"use strict";

const { invalid } = require("./errors.js");

/** @import { ClientOptions } from "../types/index.js" */
/** @typedef {ReturnType<typeof readSettings>} Settings */

const MAX_DELAY_MS = 2 ** 31 - 1; // of a timer

/** @param {ClientOptions} options */
function readSettings(options) {
  if (!Array.isArray(options?.servers) || options.servers.length === 0) {
    throw invalid("servers must be a list of URLs that is not empty");
  }
  const { token = "", coverMs = 600_000, snowflakeAgeMs = 1000, timeoutMs = 3000, tls } = options;
  const tokens = new Map(Object.entries(options.tokens ?? {}));
  if (![token, ...tokens.values()].every((text) => typeof text === "string" && !/\p{Cc}/u.test(text))) {
    throw invalid("a token must be a string with no control character");
  }
  if (![coverMs, snowflakeAgeMs, timeoutMs].every((ms) => Number.isFinite(ms) && ms > 0 && ms <= MAX_DELAY_MS)) {
    throw invalid(`coverMs, snowflakeAgeMs and timeoutMs must be above 0, and at most ${MAX_DELAY_MS}`);
  }
  return { servers: options.servers.map(readBase), token, tokens, coverMs, snowflakeAgeMs, timeoutMs, tls };
}

/**
 * @param {string} text
 * @param {number} index
 */
function readBase(text, index) {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password || /[?#]/.test(text)) {
    throw invalid(`servers[${index}] must be a URL like http://host:8080, with no user or query`);
  }
  return url.href.replace(/\/+$/, "");
}

module.exports = { readSettings, MAX_DELAY_MS };
