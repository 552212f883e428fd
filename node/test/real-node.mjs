// Runs the server that IDMINT_BINARY names, on a store of its own.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const ADMIN_TOKEN = "the-admin-token-of-the-node-tests";

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}

async function isReady(url) {
  const response = await fetch(`${url}/readyz`).catch(() => undefined);
  await response?.text();
  return response?.ok;
}

export async function startNode() {
  assert.ok(process.env.IDMINT_BINARY, "set IDMINT_BINARY to the binary that go build made");
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const directory = await mkdtemp(join(tmpdir(), "idmint-"));
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("IDMINT_")));
  Object.assign(env, { IDMINT_ADMIN_TOKEN: ADMIN_TOKEN, IDMINT_LISTEN: address, IDMINT_DATA_DIR: directory });
  const child = spawn(process.env.IDMINT_BINARY, { env, stdio: "ignore" });
  const exited = once(child, "exit");

  async function stop() {
    child.kill("SIGKILL");
    await exited;
    await rm(directory, { recursive: true });
  }

  async function addBiz(code, fields) {
    const body = JSON.stringify({ biz_code: code, ...fields });
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
    const response = await fetch(`${url}/admin/biz`, { method: "POST", headers, body });
    assert.equal(response.status, 201, await response.text());
  }

  const deadline = Date.now() + 60_000;
  while (!(await isReady(url))) {
    if (child.exitCode !== null || Date.now() > deadline) {
      await stop();
      assert.fail("the node did not begin to serve");
    }
    await sleep(20);
  }
  return { url, directory, addBiz, stop };
}
