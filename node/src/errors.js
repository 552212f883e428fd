"use strict";

/** @import * as api from "../types/index.js" */

/** @implements {api.IdmintError} */
class IdmintError extends Error {
  /**
   * @param {api.ErrorCode} code
   * @param {string} message
   * @param {{status?: number, retryAfterMs?: number, maxCount?: number, storeDown?: boolean}} [facts]
   */
  constructor(code, message, facts = {}) {
    super(message);
    this.name = "IdmintError";
    this.code = code;
    this.status = facts.status;
    this.retryAfterMs = facts.retryAfterMs;
    /** The biz's limit on one request, if that is why the request was refused. */
    this.maxCount = facts.maxCount;
    /** Whether a node answered that it could not reach its store. */
    this.storeDown = facts.storeDown;
  }
}

/** @param {string} message */
function invalid(message) {
  return new IdmintError("invalid", message);
}

function closed() {
  return new IdmintError("closed", "the client is closed");
}

module.exports = { IdmintError, invalid, closed };
