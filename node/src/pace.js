// How many numbers to hold. A fetch is 16 times what was issued in the last 8% of a cover, and the next is due when
// nine tenths of that is left. So at a steady rate a client holds from 1.15 to 2.43 covers.
"use strict";

const FACTOR = 16;
const FIRST_SIZE = 100;
const MAX_PORTION = 1 << 16;
const INSTANT_MS = 1e-6; // keeps a division from being by zero

class Pace {
  /** In one fetch. */
  most = Infinity;
  /** Of the last range; infinite unless it ages. */
  life = Infinity;
  #window;
  #issued = 0;
  // How many numbers had been issued by two times. The newer is less than a window old.
  #older;
  #newer;
  /** In the last window. */
  #drawn = 0;
  /** The part of the window that was measured. */
  #span = INSTANT_MS;

  /**
   * @param {number} coverMs
   * @param {number} now
   */
  constructor(coverMs, now) {
    this.#window = coverMs * 0.08;
    this.#older = { at: now, issued: 0 };
    this.#newer = this.#older;
  }

  /**
   * @param {number} issued
   * @param {number} now
   */
  count(issued, now) {
    this.#issued += issued;
    if (now - this.#newer.at >= this.#window) {
      this.#older = this.#newer;
      this.#newer = { at: now, issued: this.#issued };
    }
    const elapsed = Math.max(now - this.#older.at, INSTANT_MS);
    this.#span = Math.min(elapsed, this.#window);
    this.#drawn = ((this.#issued - this.#older.issued) * this.#span) / elapsed;
    const lately = this.#issued - this.#newer.issued;
    if (lately > this.#drawn) {
      // After a quiet time.
      this.#drawn = lately;
      this.#span = Math.max(now - this.#newer.at, INSTANT_MS);
    }
  }

  /** Of the next fetch. If ranges age, it is what would be issued in the life of one. */
  size() {
    const times = Math.min(FACTOR, this.life / this.#span);
    return Math.min(Math.max(Math.floor(times * this.#drawn), FIRST_SIZE), this.most);
  }

  /** How many numbers are left when the next fetch begins. */
  due() {
    const size = this.size();
    return size - Math.floor(size / 10);
  }

  /** How many numbers to issue before the rate is measured again. */
  portion() {
    const byRate = Math.min(this.#drawn / 16, this.size() / 10, MAX_PORTION);
    return Math.floor(Math.max(byRate, Math.min(10, this.most / 10 + 1)));
  }
}

module.exports = { FIRST_SIZE, Pace };
