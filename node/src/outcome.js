"use strict";

/** The next news from work in the background. It never rejects, since nobody may be waiting. */
class Outcome {
  /** @type {(error?: unknown) => void} */
  settle = () => {};

  /** @type {Promise<unknown>} the error, if there was one */
  settled = new Promise((resolve) => {
    this.settle = resolve;
  });

  /** Throws the work's error. */
  async wait() {
    const error = await this.settled;
    if (error) {
      throw error;
    }
  }

  /**
   * For a caller that has numbers to fall back on, so it ignores an error.
   * @param {number} ms
   */
  async waitAtMost(ms) {
    let timer;
    const timeUp = new Promise((resolve) => {
      timer = setTimeout(resolve, Math.max(Math.ceil(ms), 1));
    });
    await Promise.race([this.settled, timeUp]);
    clearTimeout(timer);
  }
}

module.exports = { Outcome };
