export interface ClientOptions {
  /** Base URLs, such as `http://10.0.0.1:8080`. The client stays with one while it works. */
  servers: readonly string[];
  /** The caller token of every biz that is not in `tokens`. */
  token?: string;
  /** Caller tokens by biz. */
  tokens?: Readonly<Record<string, string>>;
  /** How long the ranges of a biz should last with no server. More leaves larger gaps at exit. Ten minutes by default. */
  coverMs?: number;
  /** How old an ID from `nextSnowflake` may be. One second by default. */
  snowflakeAgeMs?: number;
  /** The longest wait for one server. Keep it above the nodes' `request_timeout`. Three seconds by default. */
  timeoutMs?: number;
  /** For `https` servers: private roots, and a client certificate, in PEM. */
  tls?: { ca?: string | Uint8Array; cert?: string | Uint8Array; key?: string | Uint8Array };
}

export interface IssueOptions {
  /** A biz with a ledger gives the same ID for the same key, so such a call is safe to repeat. */
  key?: string;
  series?: string;
  /** Asks for a number of that day's period, such as `2026-12-24`. */
  date?: string;
}

/** Issues IDs. A program needs only one. Making it contacts no server, and it never keeps the process alive. */
export class Client {
  constructor(options: ClientOptions);
  /** Issues the next number of a plain biz in segment mode, from the ranges in memory. Numbers have gaps. */
  next(biz: string, series?: string): Promise<bigint>;
  /** Issues a snowflake ID from a small batch that was asked for at most `snowflakeAgeMs` ago. */
  nextSnowflake(): Promise<bigint>;
  /** Fetches 1 to 100,000 IDs of a biz of any kind. It does not use the ranges that `next` holds. */
  batch(biz: string, count: number, options?: { series?: string }): Promise<string[]>;
  /** Fetches one ID of a biz of any kind. */
  issue(biz: string, options?: IssueOptions): Promise<string>;
  /** Fetches 1 to 100,000 snowflake IDs. `tag` fills the layout's tag field, if it has one. */
  snowflakes(count: number, options?: { tag?: number }): Promise<bigint[]>;
  /** Drops all numbers in memory. Call it before a checkpoint, or every restored copy would issue them. */
  dropRanges(): void;
  /** Drops the ranges and the connections. Calls that wait, and later ones, fail as `closed`. */
  close(): void;
}

export type ErrorCode =
  | "invalid"
  | "unauthorized"
  | "unknown_biz"
  | "exhausted"
  | "halted"
  | "rate_limited"
  | "unavailable"
  | "closed"
  | (string & {});

/** Any failure of the client. */
export class IdmintError extends Error {
  constructor(code: ErrorCode, message: string);
  /** The kind of failure, in the API's words. */
  readonly code: ErrorCode;
  /** The HTTP status, if the failure is one server's answer. */
  readonly status?: number;
  /** For `rate_limited`: how long until the client asks for the biz again. */
  readonly retryAfterMs?: number;
}
