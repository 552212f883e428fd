// Numbers and times, as a person reads them. 64-bit numbers never pass through a float when shown in full.

import { locale, t } from "./language.js";

export const noCeiling = "9223372036854775807";

/** @type {Map<string, Intl.NumberFormat>} */
const formats = new Map();

/**
 * Making a format is slow, and a poll needs hundreds.
 * @param {Intl.NumberFormatOptions} options
 */
function numbers(options) {
  const key = locale() + JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.NumberFormat(locale(), options);
  formats.set(key, format);
  return format;
}

/** @param {string | number | bigint} n */
export function exact(n) {
  return numbers({}).format(BigInt(n));
}

/** @param {string | number} n */
export function rough(n) {
  const value = Number(n);
  if (value < 10_000) return numbers({ maximumFractionDigits: value < 10 ? 1 : 0 }).format(value);
  if (value < 1e15) return numbers({ notation: "compact", maximumSignificantDigits: 3 }).format(value);
  const [digits, power] = value.toExponential(1).split("e+");
  return `${digits}×10${[...power].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(digit)]).join("")}`;
}

/**
 * Rounds down, so that it never promises too much.
 * @param {number} ratio
 */
export function percent(ratio) {
  if (ratio > 0.99) return ">99%";
  return ratio > 0 && ratio < 0.01 ? "<1%" : `${Math.floor(100 * ratio + 1e-9)}%`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const s = Math.max(Math.floor(seconds), 0);
  const [m, h, d] = [60, 3600, 86_400].map((unit) => Math.floor(s / unit));
  if (m < 1) return t("time.seconds", { s });
  if (h < 1) return t("time.minutes", { m, s: s % 60 });
  if (d < 2) return t("time.hours", { h, m: m % 60 });
  return d > 365 ? t("time.long") : t("time.days", { d });
}

/**
 * The seconds from one RFC 3339 time to another.
 * @param {string} from
 * @param {string} to
 */
export function between(from, to) {
  return (Date.parse(to) - Date.parse(from)) / 1000;
}

/** @param {string | number} time */
export function localTime(time) {
  return new Date(time).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });
}

/**
 * Takes the separators out of a number such as 11,000. Anything else is left for the node to judge.
 * @param {string} text
 */
export function plainDigits(text) {
  const trimmed = text.trim();
  return /^\d{1,3}([,_ ]\d{3})+$/.test(trimmed) ? trimmed.replace(/\D/g, "") : trimmed;
}
