// Calls the node. The token lives in this tab's sessionStorage, and travels only in a header.

import { h } from "./dom.js";
import { t } from "./language.js";

/** @typedef {import("./types.js").ProblemBody} ProblemBody */

const stored = "idmint.token";
const patienceMS = 10_000;
const saveMS = 60_000;

/** A refusal. Its status is 0 if there was no answer. */
export class Problem extends Error {
  /** @param {ProblemBody} body */
  constructor({ status = 0, code, detail, errors }) {
    super(detail ?? (status ? t("problem.status", { status }) : t("problem.silent")));
    this.status = status;
    this.code = code;
    this.errors = errors ?? [];
  }
}

/** @param {unknown} error */
export function asProblem(error) {
  return error instanceof Problem ? error : new Problem({ detail: String(error) });
}

export function hasToken() {
  return sessionStorage.getItem(stored) !== null;
}

/** @param {string | null} token */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(stored);
  else sessionStorage.setItem(stored, token);
}

/**
 * Makes a request, and throws a Problem unless it succeeds.
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} options
 */
export async function send(path, options = {}) {
  // A header is bytes, and the node compares them with the UTF-8 of its token.
  const token = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem(stored) ?? ""));
  const response = await fetch(path, { ...options, headers: { ...options.headers, Authorization: `Bearer ${token}` }, redirect: "error" }).catch(() => {
    throw new Problem({});
  });
  if (response.ok) return response;
  const body = /** @type {ProblemBody} */ (await response.json().catch(() => ({}))); // a proxy's error is not JSON
  throw new Problem({ ...body, status: response.status });
}

/**
 * A short request, in JSON both ways.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<unknown>}
 */
export async function call(method, path, body) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), patienceMS);
  try {
    const response = await send(path, { method, body: body && JSON.stringify(body), signal: abort.signal });
    return response.status === 202 || response.status === 204 ? null : await response.json();
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Saves an answer as a file. A link could not carry the token, so the file is fetched first.
 * @param {string} path
 * @param {string} name
 */
export async function download(path, name) {
  const response = await send(path);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), saveMS);
}

/** @param {string} code */
export function bizPath(code) {
  return `/admin/biz/${encodeURIComponent(code)}`;
}
