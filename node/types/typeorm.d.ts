import type { EntitySubscriberInterface, InsertEvent } from "typeorm";
import type { Client } from "./index.js";

/** Gives new rows their keys. Push it onto a data source's `subscribers`, after `initialize`. */
export class IdmintSubscriber implements EntitySubscriberInterface {
  /** @param bizs the biz of each table, by the table's name, such as `{ orders: "order" }` */
  constructor(client: Pick<Client, "next">, bizs: Readonly<Record<string, string>>);
  beforeInsert(event: InsertEvent<object>): Promise<void>;
}
