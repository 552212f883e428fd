#!/usr/bin/env node
// Prints one ID of a biz, then a batch of three.
// Usage: ids.mjs [URL [BIZ]]. IDMINT_URL is the default URL, and IDMINT_TOKEN the biz's caller token.
import { setTimeout as sleep } from "node:timers/promises";

const TRIES = 5;

/**
 * Keep IDs as strings, or use BigInt: Number rounds above 2^53.
 * @param {string} url
 * @param {string} biz
 * @param {number} count
 * @returns {Promise<string[]>}
 */
async function fetchIds(url, biz, count) {
  const route = `${url.replace(/\/$/, "")}/segment/get/${encodeURIComponent(biz)}?count=${count}`;
  const token = process.env.IDMINT_TOKEN;
  /** @type {Record<string, string>} */
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  for (let tries = 1; ; tries++) {
    const response = await fetch(route, { headers, signal: AbortSignal.timeout(5000) });
    if (response.ok) {
      return /** @type {{ids: string[]}} */ (await response.json()).ids;
    }
    const problem = /** @type {{detail?: string}} */ (await response.json().catch(() => ({})));
    if (response.status !== 503 || tries === TRIES) {
      throw new Error(problem.detail ?? `HTTP ${response.status}`);
    }
    await sleep(1000); // 503 means that a later try may succeed
  }
}

const [url = process.env.IDMINT_URL ?? "http://127.0.0.1:8080", biz = "demo"] = process.argv.slice(2);
try {
  console.log((await fetchIds(url, biz, 1))[0]);
  console.log((await fetchIds(url, biz, 3)).join("\n"));
} catch (error) {
  console.error(`idmint: ${error instanceof Error ? (error.cause ?? error.message) : error}`);
  process.exitCode = 1;
}
