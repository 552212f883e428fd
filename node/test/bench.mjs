// Compares the rate of held IDs, each one awaited, with that of crypto.randomUUID(), against a real node.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Client } from "../src/index.js";
import { startNode } from "./real-node.mjs";

const CALLS = 2_000_000;
const ROUNDS = 9;

async function rateOfNext(ids) {
  let last;
  const start = performance.now();
  for (let i = 0; i < CALLS; i++) {
    last = await ids.next("demo");
  }
  assert.equal(typeof last, "bigint");
  return (CALLS * 1000) / (performance.now() - start);
}

function rateOfUuid() {
  let last;
  const start = performance.now();
  for (let i = 0; i < CALLS; i++) {
    last = randomUUID();
  }
  assert.equal(typeof last, "string");
  return (CALLS * 1000) / (performance.now() - start);
}

const node = await startNode();
const rounds = [];
try {
  const ids = new Client({ servers: [node.url] });
  for (let round = 0; round <= ROUNDS; round++) {
    rounds.push({ ours: await rateOfNext(ids), theirs: rateOfUuid() });
  }
  rounds.shift(); // it only warmed both up
} finally {
  await node.stop();
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const perSecond = (name) => `${Math.round(median(rounds.map((round) => round[name]))).toLocaleString("en")} a second`;
const ratios = rounds.map(({ ours, theirs }) => ours / theirs);
const spread = `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`;
console.log(`await ids.next     ${perSecond("ours")}`);
console.log(`crypto.randomUUID  ${perSecond("theirs")}`);
console.log(`ratio ${median(ratios).toFixed(2)}: the median of ${ROUNDS} rounds, ${spread}`);
