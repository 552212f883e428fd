// A small stand-in for a node, whose answers a test can spoil.
import { once } from "node:events";
import { createServer } from "node:http";

export async function startFake(t, options) {
  const node = {
    store: "ours",
    issued: 0,
    epoch: "1",
    extra: {}, // further fields of an answer
    refuse: () => undefined, // or the status, code and headers of an error
    hangs: false,
    requests: [], // the method and the query of each
    counts: () => node.requests.filter(({ method }) => method === "GET").map(({ count }) => Number(count)),
    ...options,
  };
  const server = createServer((request, response) => {
    const query = Object.fromEntries(new URL(request.url, node.url).searchParams);
    node.requests.push({ method: request.method, ...query });
    if (node.hangs) {
      return;
    }
    const count = Number(query.count ?? 1);
    const refusal = node.refuse(count);
    response.setHeader("idmint-store", node.store);
    if (refusal) {
      const [status, code, headers] = refusal;
      response.writeHead(status, { "idmint-code": code, ...headers }).end();
      return;
    }
    const first = String(node.issued + 1);
    node.issued += request.method === "GET" ? count : 0;
    const ranges = [{ first, last: String(node.issued), stride: 1 }];
    response.writeHead(200, { "idmint-epoch": node.epoch });
    response.end(JSON.stringify({ ranges, ids: [first], ...node.extra }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  node.url = `http://127.0.0.1:${server.address().port}`;
  return node;
}
