// The admin API's answers. Only the type checker reads this file. 64-bit numbers are strings.

/** @typedef {{left: string, size: string}} Fill */

/**
 * How a biz stands on all nodes.
 * @typedef {object} Usage
 * @property {string} biz_code
 * @property {string} mode
 * @property {BizState} [state]
 * @property {string} issued
 * @property {number} rate
 * @property {number[] | null} history
 * @property {string} left
 * @property {number | null} seconds_left
 * @property {Fill} current
 * @property {Fill} next
 * @property {string | null} headroom
 * @property {number | null} headroom_ratio
 * @property {number} [missing_nodes]
 */

/**
 * @typedef {object} Biz
 * @property {string} biz_code
 * @property {string} max_id
 * @property {string} step
 * @property {string} max_step
 * @property {boolean} auto_step
 * @property {string} [max_age]
 * @property {boolean} [series]
 * @property {boolean} [ledger]
 * @property {string} [max_series]
 * @property {string} [series_count]
 * @property {string} ceiling
 * @property {string} description
 * @property {string} mode
 * @property {boolean} halted
 * @property {boolean} preload
 * @property {string} update_time
 * @property {Usage} usage
 * @property {string} [pattern]
 * @property {string} [timezone]
 * @property {{digits?: number, length?: number, alphabet?: string, check?: boolean, prefix?: string}} [opaque]
 * @property {string} [year_starts]
 * @property {number} [backdate_days]
 * @property {{date: string, max_id: string}} [period]
 * @property {number} [stride]
 * @property {number} [residue]
 * @property {number} [token_count]
 * @property {string} [max_count]
 * @property {string} [max_rate]
 * @property {string} [rewound_from]
 * @property {string[]} [warnings]
 */

/** @typedef {{node: string, items: Biz[], next: string}} Page */
/** @typedef {Page & {path: string}} LoadedPage a page, and the request that it answers */
/** @typedef {{kind: string, problem?: string}} Store */
/** @typedef {{bizs: number, buffers: Usage[], more_buffers?: number}} Segment */
/** @typedef {{worker: number | null, reserved_until?: string, clock: {time: string, tier: string}}} Snowflake */

/**
 * @typedef {object} Status
 * @property {string} node
 * @property {string} version
 * @property {"ready" | "degraded" | "starting" | "draining" | "unavailable"} status
 * @property {string} [detail]
 * @property {{name: string, role: Role, prefix?: string}} [token]
 * @property {Store} database
 * @property {Store} registry
 * @property {Segment} [segment]
 * @property {Snowflake} [snowflake]
 */

/** @typedef {"viewer" | "editor" | "admin"} Role */
/** @typedef {"serving" | "buffered" | "failing" | "exhausted" | "halted" | "unsupported"} BizState */
/** @typedef {{serving: boolean, rate?: number, seconds_left?: number}} Generator */
/** @typedef {{cause: string, urgent: boolean, summary: string, nodes: string[], bizs: string[], more_bizs?: number, detail?: string}} Finding */
/** @typedef {Record<string, string | number | boolean>} Values */
/** @typedef {{time: string, actor: string, action: string, biz: string, token?: string, before: Values | null, after: Values | null}} Event */
/** @typedef {{left: string, seconds_left: number | null, soon: boolean, series?: string, unread_series?: number}} Outlook */
/** @typedef {{name: string, role: Role, prefix: string, created: string, token?: string}} Token */
/** @typedef {{example: string, capacity: string, renews?: string, slip?: string}} Preview */

/**
 * @typedef {object} ClusterNode
 * @property {string} node
 * @property {"serving" | "degraded" | "offline" | "down" | "stopped" | "unknown"} state
 * @property {string} [version]
 * @property {string} [last_seen]
 * @property {Generator} [segment]
 * @property {Generator} [snowflake]
 * @property {{difference_ms: number}} [clock] only if the node can be seen
 * @property {number} [more_bizs]
 */

/**
 * @typedef {object} ClusterBiz
 * @property {string} biz_code
 * @property {BizState} state
 * @property {number} rate
 * @property {number} [refused]
 * @property {number} [seconds_left]
 * @property {{seconds_left?: number}} [ceiling]
 * @property {string[]} [nodes]
 */

/**
 * @typedef {object} Cluster
 * @property {string} time
 * @property {"served" | "at_risk" | "failing" | "unknown"} callers
 * @property {Finding[]} findings
 * @property {{store: "database" | "registry" | "redis", kind: string, state: "up" | "down" | "partly_down"}[]} stores
 * @property {ClusterNode[]} nodes
 * @property {ClusterBiz[]} bizs
 * @property {number} [more_bizs]
 */

/**
 * @typedef {object} Worker
 * @property {number} worker
 * @property {string} node
 * @property {boolean} live
 * @property {string} last_seen
 * @property {string} reserved_until
 */

/** @typedef {{time: string, worker: number, sequence: number, datacenter?: number, machine?: number, tag?: number}} Parts */

/**
 * @typedef {object} Found
 * @property {string} id
 * @property {string} kind
 * @property {Parts} [snowflake]
 * @property {{time?: string, version?: number, prefix?: string, uuid?: string}} [text]
 * @property {string} [count] of an opaque ID
 * @property {boolean} [reserved] likewise
 */

/**
 * @typedef {object} LedgerItem
 * @property {string} count
 * @property {string} [id]
 * @property {string} [key]
 * @property {string} [time]
 * @property {string} [date]
 * @property {string} [first]
 * @property {string} [last]
 * @property {string} [skipped]
 */

/**
 * @typedef {object} Report
 * @property {boolean} dry_run
 * @property {number} rows
 * @property {number} created
 * @property {number} updated
 * @property {number} unchanged
 * @property {number} kept
 * @property {number} stopping
 * @property {string[]} notes
 * @property {Change[]} changes
 * @property {string} [preview]
 */

/**
 * @typedef {object} Change
 * @property {number} line
 * @property {string} biz_code
 * @property {"create" | "update" | "lift"} action
 * @property {Values} [before]
 * @property {Values} [after]
 * @property {boolean} [skips]
 * @property {"halted" | "ceiling"} [stops]
 * @property {{period: string, from: string, to: string}[]} [periods]
 * @property {number} [more_periods]
 */

/** @typedef {{phase: "check" | "write", done?: number, total?: number}} Progress */
/** @typedef {{status?: number, code?: string, detail?: string, errors?: {line: number, detail: string}[]}} ProblemBody */
/** @typedef {"good" | "warn" | "bad" | "plain"} Tone */

export {};
