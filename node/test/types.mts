// Compiled, never run: what an application sees of the declarations.
import { Client, IdmintError } from "idmint";
import { IdmintSubscriber } from "idmint/typeorm";
import type { DataSource } from "typeorm";

export async function use(source: DataSource, error: unknown): Promise<[bigint, string, string | undefined]> {
  const ids = new Client({ servers: ["http://127.0.0.1:8080"] });
  source.subscribers.push(new IdmintSubscriber(ids, { orders: "order" }));
  // @ts-expect-error An ID is not a number.
  Math.abs(await ids.next("order"));
  return [await ids.next("order"), await ids.issue("invoice"), error instanceof IdmintError ? error.code : undefined];
}
