// The box that finds the IDs in any pasted text, and takes them apart.

import { send } from "./api.js";
import { h, input, part, patch } from "./dom.js";
import { exact, localTime } from "./format.js";
import { formWords } from "./formerror.js";
import { t } from "./language.js";
import { facts } from "./widgets.js";

/** @typedef {import("./types.js").Found} Found */
/** @typedef {[string, import("./dom.js").Child][]} Facts */
/** @typedef {{kind: string, parts?: Facts, note?: string}} Decoded */

let round = 0;

export function clearDecoded() {
  round++;
  patch(part("decoded"), h("small", {}, t("decode.hint")));
}

export function startDecoder() {
  clearDecoded();
  part("decode").addEventListener("submit", async (event) => {
    event.preventDefault();
    const mine = ++round;
    const shown = await decode(input("decode-id").value, input("decode-biz").value.trim()).catch((error) => [h("p", { class: "error" }, formWords(error).text)]);
    if (mine === round) patch(part("decoded"), ...shown);
  });
}

/**
 * @param {string} text
 * @param {string} biz
 */
async function decode(text, biz) {
  const response = await send(biz ? `/admin/decode?${new URLSearchParams({ biz })}` : "/admin/decode", { method: "POST", body: text });
  const { items, more } = /** @type {{items: Found[], more: number}} */ (await response.json());
  if (items.length === 0) return [h("h3", {}, t("decode.unknown")), h("small", {}, t("decode.unknown.note"))];
  const sections = items.map((found) => {
    const { kind, parts, note } = describe(found, biz);
    return h("section", {}, h("h3", {}, h("code", {}, found.id)), facts([[t("decode.kind"), kind], ...(parts ?? [])]), note && h("small", {}, note));
  });
  return [...sections, more > 0 && h("small", {}, t("attention.more", { count: exact(more) }))];
}

/**
 * @param {Found} found
 * @param {string} biz
 * @returns {Decoded}
 */
function describe({ id, kind, snowflake, text, count, reserved }, biz) {
  if (snowflake) return describeSnowflake(snowflake);
  if (kind === "opaque") return { kind: t("decode.opaque", { biz }), parts: [[t("decode.count"), count && exact(count)]], note: reserved ? undefined : t("decode.unreserved") };
  if (kind === "rounded") return { kind: t("decode.unknown"), note: t("decode.rounded") };
  if (!text) return { kind: t("decode.number"), note: t("decode.number.note") };
  const time = text.time ? when(text.time) : [];
  if (kind === "objectid") return { kind: "ObjectId", parts: [...time, [t("decode.process"), id.slice(8, 18)], [t("decode.count"), exact(parseInt(id.slice(18), 16))]] };
  if (kind !== "uuid") return { kind: kind === "ulid" ? "ULID" : "TypeID", parts: [...time, [t("field.prefix"), text.prefix], ["UUID", text.uuid]] };
  const note = text.time ? undefined : t(text.version === 4 ? "decode.uuid.random" : "decode.uuid.other");
  return { kind: t("decode.uuid", { version: text.version ?? 0 }), parts: time, note };
}

/**
 * @param {string} time
 * @returns {Facts}
 */
function when(time) {
  return [["UTC", time], [t("decode.local"), localTime(time)]];
}

/**
 * @param {import("./types.js").Parts} parts
 * @returns {Decoded}
 */
function describeSnowflake({ time, worker, datacenter, machine = 0, sequence, tag }) {
  return {
    kind: t("decode.snowflake"),
    parts: [
      ...when(time),
      [t("workers.id"), datacenter === undefined ? String(worker) : t("decode.worker", { worker, datacenter, machine })],
      [t("decode.sequence"), String(sequence)],
      [t("decode.tag"), tag?.toString()],
    ],
    note: t("decode.snowflake.note"),
  };
}
