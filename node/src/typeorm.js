// Keys for TypeORM. It loads nothing of TypeORM itself.
"use strict";

const { invalid } = require("./errors.js");

/** @import { InsertEvent } from "typeorm" */
/** @import { Client } from "../types/index.js" */
/** @import * as api from "../types/typeorm.js" */

/** @implements {api.IdmintSubscriber} */
class IdmintSubscriber {
  #client;
  #bizs;

  /**
   * @param {Pick<Client, "next">} client
   * @param {Readonly<Record<string, string>>} bizs
   */
  constructor(client, bizs) {
    this.#client = client;
    this.#bizs = new Map(Object.entries(bizs));
  }

  /**
   * TypeORM calls this for each row of `save` and of `insert`.
   * @param {InsertEvent<object>} event
   */
  async beforeInsert({ metadata, entity }) {
    const biz = this.#bizs.get(metadata.tableNameWithoutPrefix);
    if (biz === undefined || !entity) {
      return;
    }
    const [column, ...others] = metadata.primaryColumns;
    if (others.length > 0 || column.isGenerated) {
      throw invalid(`table ${metadata.tableName} must have one primary column, which is not generated`);
    }
    const key = column.getEntityValue(entity);
    if (key === undefined || key === null) {
      const id = await this.#client.next(biz);
      // TypeORM holds a BIGINT as a string, unless a transformer says otherwise.
      const transformers = [column.transformer ?? []].flat();
      column.setEntityValue(entity, transformers.reduceRight((value, step) => step.from(value), String(id)));
    }
  }
}

module.exports = { IdmintSubscriber };
