// Against fake nodes. Where time matters, the test moves the client's clock.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import { Client, IdmintError } from "idmint";
import { startFake } from "./fake-node.mjs";

const require = createRequire(import.meta.url);

function connect(t, ...nodes) {
  const clock = { now: 1000 };
  t.mock.method(performance, "now", () => clock.now);
  const ids = new Client({ servers: nodes.map((node) => node.url) });
  t.after(() => ids.close());
  return { ids, clock };
}

test("ES modules and CommonJS get the same classes", () => {
  assert.equal(require("idmint").Client, Client);
  assert.equal(require("idmint").IdmintError, IdmintError);
});

for (const extra of [
  { ranges: [{ first: "1", last: "99", stride: 1 }] },
  { ranges: [{ first: "1", last: "100", stride: 0 }] },
  { ranges: [{ first: 1, last: 100, stride: 1 }] },
  { ranges: [null] },
  { life_ms: "soon" },
]) {
  test(`an answer with ${JSON.stringify(extra)} is discarded for the next server`, async (t) => {
    const { ids } = connect(t, await startFake(t, { extra }), await startFake(t, { issued: 5000 }));
    assert.equal(await ids.next("order"), 5001n);
  });
}

test("another deployment is not used", async (t) => {
  const ours = await startFake(t);
  const { ids } = connect(t, ours, await startFake(t, { store: "theirs" }));
  await ids.issue("order");
  ours.refuse = () => [503, "store_unavailable"];
  await assert.rejects(ids.next("order"), { code: "unavailable", message: /another deployment/ });
});

test("after a pause, a lift or a halt is obeyed at once", async (t) => {
  const node = await startFake(t);
  const { ids, clock } = connect(t, node);
  assert.equal(await ids.next("order"), 1n);
  Object.assign(node, { epoch: "2", issued: 9000 });
  assert.equal(await ids.next("order"), 2n);
  clock.now += 10_000;
  assert.equal(await ids.next("order"), 9001n);
  node.refuse = () => [409, "halted"];
  clock.now += 10_000;
  await assert.rejects(ids.next("order"), { code: "halted" });
});

test("a biz in use is checked in the background", { timeout: 60_000 }, async (t) => {
  const node = await startFake(t);
  const { ids, clock } = connect(t, node);
  await ids.next("order");
  node.hangs = true;
  clock.now += 5000;
  assert.equal(await ids.next("order"), 2n);
  while (node.requests.length < 2 && !t.signal.aborted) {
    await nextTurn();
  }
  assert.deepEqual(node.requests[1], { method: "HEAD" });
});

for (const [store, refusal] of [["ours", [503, "unverified"]], ["theirs", [404, "unknown_biz"]]]) {
  test(`ranges serve on after ${refusal} from ${store}`, async (t) => {
    const node = await startFake(t);
    const { ids, clock } = connect(t, node);
    await ids.next("order");
    Object.assign(node, { store, refuse: () => refusal });
    clock.now += 60_000;
    assert.equal(await ids.next("order"), 2n);
  });
}

test("an aged range gives way to a newer one", async (t) => {
  const { ids, clock } = connect(t, await startFake(t, { extra: { life_ms: 2000 } }));
  await ids.next("order");
  clock.now += 3000;
  assert.equal(await ids.next("order"), 101n);
});

test("fetches keep to max_count", async (t) => {
  const node = await startFake(t, { refuse: (count) => count > 7 && [400, "invalid", { "idmint-max-count": 7 }] });
  const { ids } = connect(t, node);
  for (let id = 1n; id <= 50n; id++) {
    assert.equal(await ids.next("order"), id);
  }
  assert.deepEqual([...new Set(node.counts())], [100, 7]);
});

test("a long Retry-After fails the call and halves the fetch", async (t) => {
  const node = await startFake(t, { refuse: (count) => count > 50 && [429, "rate_limited", { "retry-after": 8 }] });
  const other = await startFake(t);
  const { ids, clock } = connect(t, node, other);
  await assert.rejects(ids.next("order"), { code: "rate_limited", retryAfterMs: 8000 });
  await assert.rejects(ids.batch("order", 1), { code: "rate_limited" });
  assert.deepEqual([...node.counts(), ...other.counts()], [100]);
  clock.now += 8000;
  assert.equal(await ids.next("order"), 1n);
  assert.deepEqual(node.counts().slice(0, 2), [100, 50]);
});

test("issue sends its key and date", async (t) => {
  const node = await startFake(t);
  const options = { key: "a&b", series: "paris", date: "2026-12-24" };
  assert.equal(await connect(t, node).ids.issue("invoice", options), "1");
  assert.deepEqual(node.requests, [{ method: "GET", count: "1", ...options }]);
});

test("close ends the calls that wait", async (t) => {
  const { ids } = connect(t, await startFake(t, { hangs: true }));
  const calls = [ids.next("order"), ids.batch("order", 1)];
  await nextTurn();
  ids.close();
  await Promise.all([...calls, ids.next("order")].map((call) => assert.rejects(call, { code: "closed" })));
});

test("a process waits for its calls, but not for a fetch in the background", async (t) => {
  const node = await startFake(t);
  node.refuse = () => {
    node.hangs = true; // after this answer
  };
  const script = `
    const ids = new (require(${JSON.stringify(require.resolve("idmint"))}).Client)({
      servers: ["${node.url}"],
      timeoutMs: 3_600_000,
    });
    (async () => {
      for (let i = 0; i < 50; i++) await ids.next("order");
      await new Promise((resolve) => setTimeout(resolve, 50));
      console.log(await ids.next("order"));
    })();`;
  const { stdout } = await promisify(execFile)(process.execPath, ["-e", script], { timeout: 60_000 });
  assert.equal(stdout, "51n\n");
});

test("wrong arguments reach no server", async (t) => {
  const node = await startFake(t);
  const servers = [node.url];
  for (const options of [undefined, { servers: ["host:80"] }, { servers, token: "a\nb" }, { servers, timeoutMs: 0 }]) {
    assert.throws(() => new Client(options), { code: "invalid" });
  }
  const { ids } = connect(t, node);
  const calls = [ids.next("../admin"), ids.next(), ids.next("a", ""), ids.batch("a", 0), ids.issue("a", { date: 1 })];
  await Promise.all(calls.map((call) => assert.rejects(call, { code: "invalid" })));
  assert.deepEqual(node.requests, []);
});
