import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { Client } from "idmint";
import { IdmintSubscriber } from "idmint/typeorm";
import { DataSource, EntitySchema } from "typeorm";
import { startNode } from "./real-node.mjs";

const node = await startNode();
const ids = new Client({ servers: [node.url] });
after(() => node.stop());

test("calls that overlap never share an ID", async () => {
  await node.addBiz("many", { stride: 3, residue: 1 });
  const drawn = await Promise.all(Array.from({ length: 5000 }, () => ids.next("many")));
  assert.deepEqual(new Set(drawn), new Set(Array.from({ length: 5000 }, (_, i) => BigInt(1 + 3 * i))));
});

test("the last IDs below the highest ceiling are exact", async () => {
  await node.addBiz("last", { max_id: String(2n ** 63n - 3n) });
  assert.deepEqual([await ids.next("last"), await ids.next("last")], [2n ** 63n - 2n, 2n ** 63n - 1n]);
  await assert.rejects(ids.next("last"), { code: "exhausted" });
});

test("series and other kinds of ID", async () => {
  await node.addBiz("shop", { series: true });
  const counts = [await ids.next("shop", "a"), await ids.next("shop", "b"), await ids.next("shop", "a")];
  assert.deepEqual(counts, [1n, 1n, 2n]);
  await node.addBiz("receipt", { series: true, mode: "strict", pattern: "{series}-{seq:3}" });
  assert.deepEqual(await ids.batch("receipt", 2, { series: "paris" }), ["paris-001", "paris-002"]);
  assert.equal(await ids.issue("receipt", { series: "paris" }), "paris-003");
  const snowflakes = await Promise.all(Array.from({ length: 500 }, () => ids.nextSnowflake()));
  assert.equal(new Set([...snowflakes, ...(await ids.snowflakes(500))]).size, 1000);
});

test("a biz gets its own token", async () => {
  const token = "a-long-caller-token-for-the-test";
  await node.addBiz("guarded", { tokens: [token] });
  await assert.rejects(ids.next("guarded"), { code: "unauthorized" });
  const allowed = new Client({ servers: [node.url], token: "another", tokens: { guarded: token } });
  assert.equal(await allowed.next("guarded"), 1n);
});

test("processes that start from one snapshot share no ID", async () => {
  // Node 20 cannot make a snapshot once it has used HTTP, so the builder is handed a real answer.
  const response = await fetch(`${node.url}/segment/range/demo?count=100`);
  const answer = JSON.stringify([200, Object.fromEntries(response.headers), await response.text()]);
  const contents = `
    const { Reply, Server } = require("../src/server.js");
    const { send } = Server.prototype;
    Server.prototype.send = async () => new Reply(...${answer}, performance.now());
    const ids = new (require("../src/index.js").Client)({ servers: ["${node.url}"] });
    const draw = () => ids.next("demo").then((id) => console.log(String(id)));
    draw().then(() => (Server.prototype.send = send));
    require("node:v8").startupSnapshot.setDeserializeMainFunction(draw);`;
  const outfile = join(node.directory, "bundle.js");
  const resolveDir = fileURLToPath(new URL(".", import.meta.url));
  await build({ stdin: { contents, resolveDir }, bundle: true, platform: "node", outfile });
  const run = async (...options) => {
    const blob = ["--snapshot-blob", join(node.directory, "snapshot.blob")];
    const { stdout } = await promisify(execFile)(process.execPath, [...blob, ...options]);
    assert.match(stdout, /^\d+\n$/);
    return stdout;
  };
  assert.equal(new Set([await run("--build-snapshot", outfile), await run(), await run()]).size, 3);
});

test("TypeORM's rows get keys, and keep their own", async (t) => {
  const start = 2n ** 60n; // a number would round these keys
  await node.addBiz("typeorm", { max_id: String(start) });
  const columns = { id: { type: "bigint", primary: true }, item: { type: "text" } };
  const order = new EntitySchema({ name: "Order", tableName: "orders", columns });
  const source = await new DataSource({ type: "sqljs", entities: [order], synchronize: true }).initialize();
  t.after(() => source.destroy());
  source.subscribers.push(new IdmintSubscriber(ids, { orders: "typeorm" }));
  const orders = source.getRepository(order);

  assert.equal((await orders.save({ item: "a" })).id, String(start + 1n));
  await orders.save([{ item: "b" }, { id: "7", item: "c" }]);
  await orders.insert([{ item: "d" }, { id: "0", item: "e" }, { item: "f" }]);
  await source.createQueryBuilder().insert().into(order).values([{ item: "g" }]).execute();
  const rows = await source.query("SELECT CAST(id AS TEXT) AS id FROM orders ORDER BY item");
  const expected = [start + 1n, start + 2n, 7n, start + 3n, 0n, start + 4n, start + 5n];
  assert.deepEqual(rows.map(({ id }) => BigInt(id)), expected);
});
