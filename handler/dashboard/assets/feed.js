import { asProblem } from "./api.js";

const everyMS = 2000;
/** After a slow answer, such as a search of a large table, the feed rests this many times as long. */
const rest = 10;

/**
 * One route, polled while the tab is visible. Each route has its own feed, so that a list that waits for
 * the database never delays the status, which comes from memory.
 * @template T
 */
export class Feed {
  /** @type {T | undefined} the last good answer */
  value;
  /** @type {import("./api.js").Problem | undefined} set if the last try failed */
  problem;
  /** When the last good answer came. */
  time = 0;

  #load;
  #changed;
  #running = false;
  #round = 0;
  #timer = 0;

  /**
   * @param {() => Promise<T>} load
   * @param {() => void} changed
   */
  constructor(load, changed) {
    this.#load = load;
    this.#changed = changed;
    document.addEventListener("visibilitychange", () => this.refresh());
  }

  /**
   * Starts polling, or stops and forgets.
   * @param {boolean} running
   */
  run(running) {
    if (running === this.#running) return;
    this.#running = running;
    this.value = this.problem = undefined;
    this.refresh();
  }

  /** Polls now. An answer that is still on its way is dropped. */
  async refresh() {
    clearTimeout(this.#timer);
    const round = ++this.#round;
    if (!this.#running || document.hidden) return;
    const began = performance.now();
    const [result] = await Promise.allSettled([this.#load()]);
    if (round !== this.#round) return;
    this.problem = result.status === "rejected" ? asProblem(result.reason) : undefined;
    if (result.status === "fulfilled") {
      this.value = result.value;
      this.time = Date.now();
    }
    const spent = this.problem ? 0 : performance.now() - began;
    this.#timer = setTimeout(() => this.refresh(), Math.min(Math.max(everyMS, rest * spent), rest * everyMS));
    this.#changed();
  }
}
