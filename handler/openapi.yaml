openapi: 3.0.3
info:
  title: idmint
  version: VERSION
  license: {name: MIT}
  description: >-
    Unique IDs over HTTP. IDs and other 64-bit numbers are JSON strings, because JavaScript rounds numbers above 2^53.
    Outside /admin, HEAD works wherever GET does, and consumes no ID. Leaf's routes take any method.
    Later versions may add fields to any answer.
servers: [{url: /}]
tags:
  - {name: ids, description: 'Retrying is always safe: an answer that never arrives is only a gap.'}
  - {name: admin, description: "Behind admin.token, or a named token, whose role and prefix say what it may do."}
  - {name: node, description: 'Health, metrics and pages.'}
  - {name: leaf, description: Leaf's routes.}
  - {name: tinyid, description: "Tinyid's routes. Their errors are HTTP 200, as its clients expect."}

paths:
  /segment/get/{biz}:
    parameters:
      - &biz {$ref: '#/components/parameters/biz'}
      - &count {$ref: '#/components/parameters/count'}
      - &format {$ref: '#/components/parameters/format'}
      - &series {name: series, in: query, description: 'For a biz with series, the name of one. The code biz:name does the same', schema: {type: string}}
      - {name: date, in: query, description: "A day within the biz's backdate_days, whose period the number is from", schema: {type: string}, example: '2026-12-24'}
      - {name: key, in: query, description: 'For a biz with a ledger. The same key gets the same number', schema: {type: string}}
      - {name: Idempotency-Key, in: header, description: 'As key, but a biz with no ledger ignores it', schema: {type: string}}
    get: &segment
      operationId: getSegmentIDs
      summary: The next IDs of a biz
      tags: [ids]
      security: &caller [{}, {callerToken: []}, {callerTokenInQuery: []}]
      responses: &ids
        '200': {$ref: '#/components/responses/IDs'}
        default: &problem {$ref: '#/components/responses/Problem'}
    post: {<<: *segment, operationId: postSegmentIDs}
  /segment/range/{biz}:
    parameters:
      - *biz
      - *series
      - {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 1000000, default: 1}}
      - {name: format, in: query, description: 'text is a line for each range: first, last and stride', schema: {type: string, enum: [json, text], default: json}}
    get: &range
      operationId: getRanges
      summary: Ranges of a plain biz in segment mode, for an application to hold
      tags: [ids]
      security: *caller
      responses:
        '200':
          description: The ranges
          headers:
            Idmint-Room: {description: How many IDs lie between the last of these and the ceiling, schema: {type: integer, format: int64}}
            Idmint-Store: {description: The identity of the deployment, schema: {type: string}}
            Idmint-Epoch: {description: 'It changes when held ranges are outdated. HEAD gives it too, and draws nothing', schema: {type: string}}
            Idmint-Life-Ms: {description: 'With format=text: life_ms', schema: {type: integer}}
          content:
            application/json: {schema: {$ref: '#/components/schemas/Ranges'}}
            text/plain: {schema: {type: string}}
        default: *problem
    post: {<<: *range, operationId: postRanges}
  /snowflake/get:
    parameters: [*count, *format, {name: tag, in: query, description: "Fills the layout's tag field. Required if it has one", schema: {type: integer, minimum: 0}}]
    get: &snowflake {operationId: getSnowflakeIDs, summary: Time-ordered 64-bit IDs, tags: [ids], responses: *ids}
    post: {<<: *snowflake, operationId: postSnowflakeIDs}
  /snowflake/decode/{id}:
    parameters: [&id {name: id, in: path, required: true, schema: {type: string}}]
    get: &decode
      operationId: decodeSnowflake
      summary: The fields of a snowflake ID
      tags: [ids]
      responses:
        '200': {description: The fields, content: {application/json: {schema: {$ref: '#/components/schemas/SnowflakeParts'}}}}
        default: *problem
    post: {<<: *decode, operationId: postDecodeSnowflake}
  /snowflake/first:
    get:
      operationId: firstSnowflake
      summary: The lowest snowflake ID of a time, for range queries
      tags: [ids]
      parameters: [{name: time, in: query, required: true, schema: {type: string}, example: '2026-12-24T00:00:00Z'}]
      responses:
        '200': {description: The ID, content: {application/json: {schema: {type: object, required: [id], properties: {id: {type: string}}}}}}
        default: *problem
  /ulid/get:
    parameters: [*count, *format]
    get: &ulid {operationId: getULIDs, summary: ULIDs, tags: [ids], responses: *ids}
    post: {<<: *ulid, operationId: postULIDs}
  /typeid/get:
    parameters: [*count, *format, {name: prefix, in: query, schema: {type: string}, example: cus}]
    get: &typeid {operationId: getTypeIDs, summary: TypeIDs, tags: [ids], responses: *ids}
    post: {<<: *typeid, operationId: postTypeIDs}
  /uuid/get:
    parameters:
      - *count
      - *format
      - {name: version, in: query, schema: {type: integer, enum: [7, 4], default: 7}}
      - {name: hyphens, in: query, schema: {type: boolean, default: true}}
    get: &uuid {operationId: getUUIDs, summary: UUIDs, tags: [ids], responses: *ids}
    post: {<<: *uuid, operationId: postUUIDs}
  /objectid/get:
    parameters: [*count, *format]
    get: &objectid {operationId: getObjectIDs, summary: MongoDB ObjectIds, tags: [ids], responses: *ids}
    post: {<<: *objectid, operationId: postObjectIDs}

  /api/segment/get/{biz}:
    parameters: [*biz]
    get:
      operationId: leafSegment
      summary: One bare ID of a biz
      tags: [leaf]
      security: *caller
      responses: &bare
        '200': {description: The ID, content: &text {text/plain: {schema: {type: string}}}}
        default: *problem
  /api/snowflake/get/{key}:
    parameters: [{name: key, in: path, required: true, description: Ignored, schema: {type: string}}]
    get: {operationId: leafSnowflake, summary: One bare snowflake ID, tags: [leaf], responses: *bare}
  /decodeSnowflakeId:
    parameters: [{name: snowflakeId, in: query, required: true, schema: {type: string}}]
    get:
      operationId: leafDecode
      summary: The fields of a snowflake ID, or errorMsg
      tags: [leaf]
      responses:
        '200':
          description: The fields
          content:
            application/json:
              schema: {type: object, properties: {timestamp: &string {type: string}, workerId: *string, sequenceId: *string, errorMsg: *string}}
        default: *problem
  /cache:
    get: &toUI {operationId: leafCache, summary: Leads to the dashboard, tags: [leaf], responses: {'302': {description: To /ui}, default: *problem}}
  /db:
    get: {<<: *toUI, operationId: leafDB}

  /tinyid/id/nextId:
    parameters: &tinyidBatch
      - &bizType {name: bizType, in: query, required: true, schema: *string}
      - {name: batchSize, in: query, description: 'Cut down to 100,000', schema: {type: integer, minimum: 1, default: 1}}
    get: &nextId
      operationId: tinyidNextID
      summary: IDs, as JSON numbers
      tags: [tinyid]
      security: *caller
      responses:
        '200': {description: The IDs or an error, content: {application/json: {schema: {$ref: '#/components/schemas/TinyidIDs'}}}}
        default: *problem
    post: {<<: *nextId, operationId: postTinyidNextID}
  /tinyid/id/nextIdSimple:
    parameters: *tinyidBatch
    get: &nextIdSimple
      operationId: tinyidNextIDSimple
      summary: IDs, separated by commas
      tags: [tinyid]
      security: *caller
      responses: &simple {'200': {description: Empty after an error, content: *text}, default: *problem}
    post: {<<: *nextIdSimple, operationId: postTinyidNextIDSimple}
  /tinyid/id/nextSegmentId:
    parameters: [*bizType]
    get: &nextSegment
      operationId: tinyidNextSegment
      summary: A range of one step
      tags: [tinyid]
      security: *caller
      responses:
        '200': {description: The range or an error, content: {application/json: {schema: {$ref: '#/components/schemas/TinyidSegment'}}}}
        default: *problem
    post: {<<: *nextSegment, operationId: postTinyidNextSegment}
  /tinyid/id/nextSegmentIdSimple:
    parameters: [*bizType]
    get: &nextSegmentSimple
      operationId: tinyidNextSegmentSimple
      summary: currentId, loadingId, maxId, delta and remainder, separated by commas
      tags: [tinyid]
      security: *caller
      responses: *simple
    post: {<<: *nextSegmentSimple, operationId: postTinyidNextSegmentSimple}

  /healthz:
    get: &health
      operationId: live
      summary: The process lives
      tags: [node]
      responses:
        '200': {description: It passes, content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}}
        default: *problem
  /readyz:
    get: {<<: *health, operationId: ready, summary: 'The node is neither starting nor draining, and a generator can serve'}
  /readyz/segment:
    get: {<<: *health, operationId: segmentReady, summary: The same for segments}
  /readyz/snowflake:
    get: {<<: *health, operationId: snowflakeReady, summary: The same for snowflake}
  /metrics:
    get: {operationId: metrics, summary: Prometheus metrics, tags: [node], responses: {'200': {description: The metrics, content: *text}, default: *problem}}
  /openapi.json:
    get:
      operationId: openAPI
      summary: This description
      tags: [node]
      responses: {'200': {description: The description, content: {application/json: {schema: {type: object}}}}, default: *problem}
  /:
    get: {<<: *toUI, operationId: home, tags: [node]}
  /ui:
    get: {operationId: dashboard, summary: The dashboard, tags: [node], responses: {'200': {description: Its page}, '304': &unchanged {description: Unchanged}, default: *problem}}
  /ui/{file}:
    parameters: [{name: file, in: path, required: true, schema: *string}]
    get:
      operationId: dashboardFile
      summary: A file of the dashboard
      tags: [node]
      responses: {'200': {description: The file}, '304': *unchanged, '404': {description: There is none}}

  /admin/biz:
    get:
      operationId: listBizs
      summary: A page of bizs, by code
      tags: [admin]
      security: &admin [{adminToken: []}]
      parameters:
        - {name: search, in: query, description: Looks in codes and descriptions, schema: *string}
        - {name: parent, in: query, description: Lists the series of this biz instead, schema: *string}
        - {name: after, in: query, description: The last page's next, schema: *string}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - &usage {name: usage, in: query, description: Adds how each biz stands on this node, schema: &off {type: boolean, default: false}}
        - &scope {$ref: '#/components/parameters/scope'}
      responses:
        '200': {description: The page, content: {application/json: {schema: {$ref: '#/components/schemas/BizPage'}}}}
        default: *problem
    post:
      operationId: createBiz
      summary: Add a biz
      description: Only biz_code is required.
      tags: [admin]
      security: *admin
      requestBody: &fields {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/BizFields'}}}}
      responses:
        '201': &row {description: The biz, content: {application/json: {schema: {$ref: '#/components/schemas/Biz'}}}}
        default: *problem
  /admin/biz/{biz}:
    parameters: [*biz]
    get: {operationId: getBiz, summary: A biz, tags: [admin], security: *admin, parameters: [*usage, *scope], responses: {'200': *row, default: *problem}}
    patch:
      operationId: updateBiz
      summary: Change, lift, halt or resume a biz
      tags: [admin]
      security: *admin
      requestBody: *fields
      responses: {'200': *row, default: *problem}
    delete:
      operationId: deleteBiz
      summary: Delete a biz. If it is added again, it resumes above all that it issued
      tags: [admin]
      security: *admin
      responses: {'204': {description: Deleted}, default: *problem}
  /admin/biz/{biz}/decode/{id}:
    parameters: [*biz, *id]
    get:
      operationId: decodeOpaque
      summary: The count behind an opaque ID
      tags: [admin]
      security: *admin
      responses:
        '200':
          description: The ID as it was issued, and its count. One that is not reserved was never issued
          content:
            application/json:
              schema: {type: object, required: [id, count], properties: {id: *string, count: &int64 {$ref: '#/components/schemas/Int64'}, reserved: {type: boolean}}}
        default: *problem
  /admin/biz/{biz}/ledger:
    parameters: [*biz]
    get:
      operationId: ledger
      summary: Every number of a biz with a ledger, by series, period and count
      tags: [admin]
      security: *admin
      parameters:
        - *series
        - {name: period, in: query, description: 'The date as the IDs have it, such as 2026', schema: *string}
        - {name: after, in: query, description: The next of the page before, schema: *string}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: format, in: query, description: csv streams all pages, schema: {type: string, enum: [json, csv], default: json}}
      responses:
        '200':
          description: A page
          content:
            text/csv: {schema: *string}
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  next: {type: string, description: Empty on the last page}
                  items:
                    type: array
                    items:
                      type: object
                      description: The IDs of a key, or a run of skipped numbers
                      required: [count]
                      properties:
                        {id: *string, key: *string, time: *string, date: *string, first: *string, last: *string, count: *int64, series: *string, period: *string,
                         skipped: {type: string, enum: [lift, lost, pending]}}
        default: *problem
  /admin/biz/{biz}/outlook:
    parameters: [*biz]
    get:
      operationId: outlook
      summary: How long a biz lasts until its ceiling, at the rate of all nodes
      tags: [admin]
      security: *admin
      parameters:
        - &ceiling {name: ceiling, in: query, description: As if it had this one, schema: {type: integer, format: int64, minimum: 1}}
        - &maxID {name: max_id, in: query, description: As if it had counted this far, schema: {type: integer, format: int64, minimum: 0}}
      responses:
        '200': {description: The outlook, content: {application/json: {schema: {$ref: '#/components/schemas/Outlook'}}}}
        default: *problem
  /admin/pattern:
    get:
      operationId: previewPattern
      summary: What a pattern would give
      tags: [admin]
      security: *admin
      parameters: [{name: pattern, in: query, required: true, schema: *string}, {name: timezone, in: query, schema: *string}, {name: year_starts, in: query, schema: *string}, *maxID, *ceiling]
      responses:
        '200': {description: The preview, content: {application/json: {schema: {$ref: '#/components/schemas/PatternPreview'}}}}
        default: *problem
  /admin/import:
    post:
      operationId: importBizs
      summary: Add and change bizs from a CSV or JSON file, all or none
      tags: [admin]
      security: *admin
      parameters:
        - &dryRun {name: dry_run, in: query, description: Changes nothing, schema: *off}
        - {name: preview, in: query, description: 'That of a dry run. If the import would do anything else, it is refused with 409 changed', schema: *string}
        - {name: progress, in: query, description: Answers with lines of progress, schema: *off}
      requestBody:
        required: true
        description: >-
          Up to 64 MiB of UTF-8, or of UTF-16 with a byte order mark. Name any other encoding as the charset of the Content-Type,
          as in `application/octet-stream; charset=gbk`. The charsets UTF-8, ISO-8859-1 and US-ASCII are ignored, since clients add
          them by themselves; for Western European text, name windows-1252.
        content: {application/octet-stream: {schema: &binary {type: string, format: binary}}}
      responses:
        '200':
          description: >-
            The report. With progress, one JSON object a line: each has phase, done and total, except the last, which has report or problem.
          content:
            application/json: {schema: {$ref: '#/components/schemas/ImportReport'}}
            application/x-ndjson: {}
        default: *problem
  /admin/export:
    get:
      operationId: exportBizs
      summary: Every biz, as a file that imports back the same
      tags: [admin]
      security: *admin
      parameters:
        - {name: format, in: query, schema: {type: string, enum: [csv, json], default: csv}}
        - {name: secrets, in: query, description: Includes opaque keys and the hashes of caller tokens, schema: *off}
        - &lostStripes {name: lost_stripes, in: query, description: Go on without the stripes that this node cannot read, schema: *off}
      responses: {'200': {description: The file, content: {text/csv: {}, application/json: {}}}, default: *problem}
  /admin/lift:
    post:
      operationId: liftAll
      summary: Lift a biz, with exactly one of by, at_least, end_floor and resume
      tags: [admin]
      security: *admin
      parameters:
        - *dryRun
        - {name: biz, in: query, required: true, schema: *string}
        - {name: by, in: query, description: Add this to the highest number on any stripe, schema: {type: integer, format: int64, minimum: 1}}
        - {name: at_least, in: query, description: Issue nothing at or below this number from now on, schema: {type: integer, format: int64, minimum: 0}}
        - {name: end_floor, in: query, description: 'With a biz that has series: let new names start from 1 again', schema: *off}
        - {name: resume, in: query, description: 'With a biz that has series: end a recovery''s halt, but not for the series that no one has lifted since', schema: *off}
        - *lostStripes
      responses:
        '200': {description: The lift, content: {application/json: {schema: {$ref: '#/components/schemas/LiftReport'}}}}
        default: *problem
  /admin/biz/{biz}/retire:
    post:
      operationId: retireSeries
      summary: Stop some series from counting towards max_series. Each goes on from its count if it is named again
      tags: [admin]
      security: *admin
      parameters:
        - *biz
        - *dryRun
        - {name: name, in: query, description: One series, schema: *string}
        - {name: match, in: query, description: 'Or a pattern of names, such as test-*', schema: *string}
      responses:
        '200':
          description: How many series, and the first few names
          content:
            application/json:
              schema: {type: object, required: [dry_run, count, names], properties: {dry_run: {type: boolean}, count: {type: integer}, names: {type: array, items: *string}}}
        default: *problem
  /admin/workers:
    get:
      operationId: listWorkers
      summary: The registry's records
      tags: [admin]
      security: *admin
      responses:
        '200':
          description: The workers
          content:
            application/json: {schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/Worker'}}}}}
        default: *problem
  /admin/status:
    get:
      operationId: status
      summary: This node's stores, buffers, clock and alarms
      tags: [admin]
      security: *admin
      parameters: [{name: biz, in: query, description: Only this biz's buffer, schema: *string}, *scope]
      responses:
        '200': &status {description: The status, content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}}
        default: *problem
  /admin/clock/accept:
    post:
      operationId: acceptClock
      summary: Tell a node that its clock is right
      tags: [admin]
      security: *admin
      parameters: [{name: node, in: query, description: Another node than this one. It must be offline for its clock, schema: *string}]
      responses: {'200': *status, '202': {description: The other node obeys within a few seconds}, default: *problem}
  /admin/cluster:
    get:
      operationId: cluster
      summary: Every node, what is wrong, and what callers get
      tags: [admin]
      security: *admin
      responses:
        '200': {description: The view, content: {application/json: {schema: {$ref: '#/components/schemas/Cluster'}}}}
        default: *problem
    delete:
      operationId: forgetNode
      summary: Take a node that is gone for good out of the view
      tags: [admin]
      security: *admin
      parameters: [{name: node, in: query, required: true, schema: *string}]
      responses: {'204': {description: Forgotten}, default: *problem}
  /admin/decode:
    post:
      operationId: decodeText
      summary: Find the IDs in any text, and take them apart
      tags: [admin]
      security: *admin
      parameters: [{name: biz, in: query, description: 'Find the IDs of this opaque biz, and no others', schema: *string}]
      requestBody: {required: true, description: Up to 128 KiB, content: {text/plain: {schema: *string}}}
      responses:
        '200': {description: The IDs, content: {application/json: {schema: {$ref: '#/components/schemas/Decoded'}}}}
        default: *problem
  /admin/tokens:
    get:
      operationId: listTokens
      summary: The named tokens
      tags: [admin]
      security: *admin
      responses:
        '200':
          description: The tokens
          content:
            application/json: {schema: {type: object, required: [items], properties: {items: {type: array, items: &token {$ref: '#/components/schemas/Token'}}}}}
        default: *problem
    post:
      operationId: addToken
      summary: Make a named token
      tags: [admin]
      security: *admin
      requestBody: {required: true, content: {application/json: {schema: &principal {$ref: '#/components/schemas/Principal'}}}}
      responses: {'201': {description: The token. It cannot be shown again, content: {application/json: {schema: *token}}}, default: *problem}
  /admin/tokens/{name}:
    parameters: [{name: name, in: path, required: true, schema: *string}]
    delete:
      operationId: deleteToken
      summary: Revoke a token, on all nodes within five seconds
      tags: [admin]
      security: *admin
      responses: {'204': {description: Revoked}, default: *problem}
  /admin/audit:
    get:
      operationId: audit
      summary: A page of changes to bizs and tokens, the newest first
      tags: [admin]
      security: *admin
      parameters:
        - {name: biz, in: query, description: Only this one's, schema: *string}
        - {name: after, in: query, description: The last page's next, schema: *string}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        '200':
          description: The page
          content:
            application/json:
              schema: {type: object, required: [items, next], properties: {items: {type: array, items: {$ref: '#/components/schemas/Event'}}, next: *string}}
        default: *problem
  /admin/pprof/{profile}:
    get:
      operationId: profile
      summary: A profile, for go tool pprof
      tags: [admin]
      security: *admin
      parameters:
        - {name: profile, in: path, required: true, schema: {type: string, enum: [profile, trace, heap, allocs, goroutine]}}
        - {name: seconds, in: query, schema: {type: integer, minimum: 1, maximum: 300}}
      responses: {'200': {description: The profile, content: {application/octet-stream: {schema: *binary}, text/plain: {}}}, default: *problem}

components:
  securitySchemes:
    adminToken: {type: http, scheme: bearer}
    callerToken: {type: http, scheme: bearer, description: Needed by a biz that has tokens}
    callerTokenInQuery: {type: apiKey, in: query, name: token}
  parameters:
    biz: {name: biz, in: path, required: true, schema: *string, example: demo}
    scope: {name: scope, in: query, description: Whose usage to give, schema: {type: string, enum: [node, cluster], default: node}}
    count: {name: count, in: query, description: 'With this, the answer has ids instead of id', schema: {type: integer, minimum: 1, maximum: 100000}}
    format: {name: format, in: query, description: text is one ID a line, schema: {type: string, enum: [json, text], default: json}}
  responses:
    IDs:
      description: The IDs, in the order drawn
      headers:
        Idmint-Store: {description: 'With count: the identity of the database. Never mix IDs from two', schema: *string}
      content:
        application/json: {schema: {$ref: '#/components/schemas/IDs'}}
        text/plain: {schema: *string}
    Problem:
      description: An error. 503 always means that another node, or a later try, may succeed
      headers:
        Retry-After: {description: With 503, schema: &integer {type: integer}}
        Idmint-Code: {description: code, schema: *string}
        Idmint-Detail: {description: 'The first 300 characters of detail, encoded as in a query', schema: *string}
        Idmint-Max-Count: {description: max_count, schema: *integer}
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
  schemas:
    Int64: {type: string, pattern: '^[0-9]+$', example: '11001'}
    Int64Input: {description: A whole number, oneOf: [{type: integer, format: int64}, *string]}
    IDs:
      type: object
      description: Has id, or with count, ids
      minProperties: 1
      properties: {id: *string, ids: {type: array, items: *string}}
    Range:
      type: object
      description: Both ends belong to it
      required: [first, last, stride]
      properties: {first: *int64, last: *int64, stride: *integer}
    Ranges:
      type: object
      required: [ranges, store]
      properties:
        ranges: &ranges {type: array, items: {$ref: '#/components/schemas/Range'}}
        store: {type: string, description: The identity of the database}
        life_ms: {type: integer, description: 'If the biz has a max_age, for how long after the request was sent these may be handed out'}
    SnowflakeParts:
      type: object
      required: [id, time, unix_ms, worker, sequence]
      properties:
        id: *int64
        time: &time {type: string, format: date-time}
        unix_ms: &long {type: integer, format: int64}
        worker: *integer
        datacenter: *integer
        machine: *integer
        sequence: *integer
        tag: *integer
    Decoded:
      type: object
      required: [items, more]
      properties:
        items:
          type: array
          description: The first 100
          items:
            type: object
            required: [id, kind]
            properties:
              id: *string
              kind: {type: string, enum: [snowflake, uuid, ulid, typeid, objectid, opaque, number, rounded]}
              snowflake: {$ref: '#/components/schemas/SnowflakeParts'}
              text: {type: object, properties: {id: *string, kind: *string, time: *time, unix_ms: *long, version: *integer, prefix: *string, uuid: *string}}
              count: *int64
              reserved: {type: boolean, description: An opaque ID that is not reserved was never issued}
        more: *integer
    TinyidIDs:
      type: object
      required: [data, code, message]
      properties:
        data: {type: array, nullable: true, items: *long}
        code: &tinyidCode {type: integer, enum: [200, 5, 6], description: '5 is a wrong token, and 6 any other error'}
        message: *string
    TinyidSegment:
      type: object
      required: [data, code, message]
      properties:
        data: {type: object, nullable: true, properties: {currentId: *long, loadingId: *long, maxId: *long, delta: *integer, remainder: *integer}}
        code: *tinyidCode
        message: *string
    Health:
      type: object
      required: [status]
      properties: {status: {type: string, enum: [ok, ready, degraded]}, detail: *string}
    Problem:
      type: object
      description: RFC 9457
      required: [title, status, code, detail]
      properties:
        title: *string
        status: *integer
        code:
          type: string
          enum: [invalid, unauthorized, unknown_biz, not_found, method_not_allowed, exists, exhausted, halted, too_large, internal,
            store_unavailable, unverified, rate_limited, no_worker, clock_behind, clock_offline, unsupported, not_ready, forbidden, changed]
        detail: {type: string, description: What to do}
        max_count: {type: integer, description: The biz's limit if count was above it}
        errors:
          type: array
          description: Why an import was refused
          items: {type: object, required: [line, detail], properties: {line: *integer, detail: *string}}
    BizFields:
      type: object
      description: pattern, timezone, year_starts, opaque, ledger, series, stride and residue are fixed for life. max_id can only be raised
      additionalProperties: false
      properties:
        biz_code: {type: string, minLength: 1, maxLength: 128}
        max_id: &input {$ref: '#/components/schemas/Int64Input'}
        step: *input
        max_step: *input
        auto_step: {type: boolean, description: Size reservations by the rate alone. Giving max_step turns it off}
        max_age: {type: string, example: 2s, description: 'IDs that are issued further apart are in order on all nodes. "0s" for none'}
        ceiling: *input
        description: {type: string, maxLength: 256}
        mode: &mode {type: string, enum: [segment, strict, redis]}
        pattern: {type: string, example: 'ORD{yyyyMMdd}-{seq:6}'}
        timezone: {type: string, example: Asia/Shanghai}
        year_starts: {type: string, example: 04-01, description: The first day of the fiscal year}
        backdate_days: *input
        ledger: {type: boolean, description: 'Each draw needs a key, and every number is recorded'}
        opaque:
          type: object
          description: Either digits, or a length and an alphabet
          properties: &code {digits: *integer, length: *integer, alphabet: {type: string, enum: [digits, base32, base62]}, check: {type: boolean}, prefix: *string}
        series: {type: boolean, description: Callers name its counters}
        max_series: *input
        stride: *input
        residue: *input
        tokens: {type: array, maxItems: 32, items: *string}
        max_count: *input
        max_rate: *input
        halted: &boolean {type: boolean}
        preload: *boolean
      example: {biz_code: order, max_id: 11000, step: 1000}
    Biz:
      type: object
      required: [biz_code, max_id, step, max_step, ceiling, description, mode, halted, version, update_time, preload]
      properties:
        biz_code: *string
        max_id: *int64
        step: *int64
        max_step: *int64
        auto_step: *boolean
        max_age: *string
        series: *boolean
        max_series: *int64
        series_count: *int64
        parent: {type: string, description: 'For a series, its biz'}
        ceiling: *int64
        description: *string
        mode: *mode
        pattern: *string
        timezone: *string
        year_starts: *string
        backdate_days: *integer
        ledger: *boolean
        opaque: {type: object, description: digits is the length in any alphabet, required: [digits], properties: *code}
        period: {type: object, description: The present period of a pattern, required: [date, max_id], properties: {date: *string, max_id: *int64}}
        stride: *integer
        residue: *integer
        token_count: *integer
        max_count: *int64
        max_rate: *int64
        halted: *boolean
        rewound_from: *int64
        unrecovered: {type: boolean, description: 'A recovery halted it, and only a lift that names it and a number resumes it'}
        unreached_stripes: {type: array, description: 'After a change of halted, the stripes that did not take it', items: *integer}
        version: *int64
        update_time: *time
        preload: *boolean
        warnings: &strings {type: array, items: *string}
        usage: {$ref: '#/components/schemas/Usage'}
    BizPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Biz'}}
        next: {type: string, description: Empty on the last page}
        node: {type: string, description: Whose usage it is}
    Usage:
      type: object
      description: How a biz stands on this node, or with scope=cluster on all. ranges are always this node's
      required: [biz_code, mode, issued, rate, history, left, seconds_left, ranges, current, next, headroom, headroom_ratio]
      properties:
        biz_code: *string
        mode: *mode
        state: &bizState
          type: string
          description: What its callers get. With buffered, a store is down, and they get IDs until those that are reserved run out
          enum: [serving, buffered, failing, exhausted, halted, unsupported]
        refused: &refused {type: integer, description: 'Requests that were refused since there was last a minute with none. Of 503s, which are tried again elsewhere, those of the node with most'}
        issued: *int64
        rate: {type: number, description: IDs a second over the last minute}
        history: {type: array, description: 'The rate in each five seconds, the latest last', items: {type: number}}
        left: *int64
        seconds_left: {type: number, nullable: true, description: How long the IDs in memory would last; null if the biz is idle}
        ranges: *ranges
        current: &level {type: object, required: [left, size], properties: {left: *int64, size: *int64}}
        next: *level
        headroom: {type: string, nullable: true, description: Numbers below the ceiling that are not yet reserved}
        headroom_ratio: {type: number, nullable: true, minimum: 0, maximum: 1}
        missing_nodes: {type: integer, description: 'With scope=cluster, the nodes that may serve it and are not counted'}
    ImportReport:
      type: object
      required: [dry_run, rows, created, updated, unchanged, kept, notes, changes]
      properties:
        dry_run: *boolean
        rows: *integer
        created: *integer
        updated: *integer
        unchanged: *integer
        kept: {type: integer, description: Bizs that keep a max_id above the file's}
        skipping: {type: integer, description: 'Of the updated, those whose only change is a skip'}
        stopping: {type: integer, description: The changes that have stops}
        preview: {type: string, description: 'Of a dry run, for the parameter preview'}
        notes: {type: array, items: *string}
        changes:
          type: array
          description: All but the creations after the first 100
          items:
            type: object
            required: [line, biz_code, action, max_id]
            properties:
              line: *integer
              biz_code: *string
              action: {type: string, enum: [create, lift, update]}
              max_id: *int64
              before: &values {type: object, nullable: true, description: The fields that change, additionalProperties: true}
              after: *values
              skips: {type: boolean, description: Nodes drop the numbers that they hold}
              stops: {type: string, enum: [halted, ceiling]}
              periods:
                type: array
                description: The last 10 that the file names. A count stays unless to is above from
                items: {type: object, required: [period, from, to], properties: {period: *string, from: *int64, to: *int64}}
              more_periods: *integer
    LiftReport:
      type: object
      required: [dry_run, items]
      properties:
        warnings: *strings
        dry_run: *boolean
        items:
          type: array
          items:
            type: object
            required: [biz_code, max_id, margin, fits]
            properties:
              biz_code: *string
              max_id: *int64
              margin: *int64
              fits: {type: boolean, description: A biz whose margin would pass the ceiling is not lifted}
              halted_series: {type: integer, description: 'After a resume, how many series stay halted'}
              halted: {type: array, description: The first 100 of those, items: *string}
    Worker:
      type: object
      required: [worker, node, live, owner, last_seen, reserved_until, clock_difference_ms]
      properties:
        worker: *integer
        node: *string
        live: *boolean
        owner: *string
        last_seen: *time
        reserved_until: *time
        clock_difference_ms: {type: integer, nullable: true, description: 'How far its clock is ahead of this one, at least; null unless it is live'}
    Status:
      type: object
      required: [node, version, status, database, registry, alarms]
      properties:
        node: *string
        version: *string
        status: {type: string, enum: [ready, degraded, starting, draining, unavailable]}
        detail: *string
        database: &store {type: object, required: [kind, identity], properties: {kind: *string, identity: *string, problem: *string}}
        registry: *store
        segment:
          type: object
          required: [bizs, buffers]
          properties:
            bizs: {type: integer, description: Of how many this node holds numbers}
            buffers: {type: array, description: The 100 that are worst off, items: {$ref: '#/components/schemas/Usage'}}
            more_buffers: &more {type: integer, description: 'How many bizs are left out, at least'}
        snowflake:
          type: object
          required: [worker, layout, clock]
          properties:
            worker: {type: integer, nullable: true}
            reserved_until: *time
            layout:
              type: object
              properties:
                {epoch_ms: *long, tick_ms: *integer, time_bits: *integer, worker_bits: *integer, sequence_bits: *integer, tag_bits: *integer, min_sequence: *integer}
            clock: {type: object, required: [time, tier, behind_ms], properties: {time: *time, tier: *string, behind_ms: *long}}
        alarms: {type: array, items: {$ref: '#/components/schemas/Alarm'}}
        token: *principal
    Alarm:
      type: object
      required: [kind, message, node, time, resolved]
      properties: {kind: *string, biz: *string, message: *string, node: *string, time: *time, resolved: *boolean}
    Principal:
      type: object
      required: [name, role]
      properties: {name: *string, role: &role {type: string, enum: [viewer, editor, admin]}, prefix: {type: string, description: Of the bizs that it may see}}
      example: {name: payments, role: editor, prefix: pay.}
    Token:
      type: object
      required: [name, role, prefix, created]
      properties: {name: *string, role: *role, prefix: *string, created: *time, token: {type: string, description: Only when it is made}}
    Event:
      type: object
      required: [time, actor, action, biz, before, after]
      properties:
        time: *time
        actor: {type: string, description: 'A token, a command that works on the stores, or idmint itself'}
        action: {type: string, enum: [create, update, lift, halt, resume, delete, token_create, token_delete]}
        biz: *string
        token: *string
        before: *values
        after: *values
    Outlook:
      type: object
      required: [left, rate, seconds_left, soon]
      properties:
        left: *int64
        rate: &number {type: number}
        seconds_left: {type: number, nullable: true}
        soon: {type: boolean, description: 'Under 30 days, or a fifth of its numbers, are left'}
        series: {type: string, description: 'With ceiling, the series that has least room'}
        unread_series: {type: integer, description: 'Those after the first 50,000, which were not compared'}
    PatternPreview:
      type: object
      required: [example, capacity]
      properties:
        example: {type: string, description: The first ID of the present period}
        capacity: *int64
        renews: *time
        slip: {type: string, description: Why a new biz would be refused this pattern}
    Cluster:
      type: object
      required: [node, time, callers, seconds_left, findings, stores, nodes, bizs]
      properties:
        node: {type: string, description: Whose view it is}
        time: *time
        callers: {type: string, enum: [served, at_risk, failing, unknown]}
        seconds_left: {type: number, nullable: true, description: 'Until the first node runs out of some IDs: in this outage, or if one began now'}
        findings:
          type: array
          description: First what refuses callers, and then the gravest
          items:
            type: object
            required: [cause, urgent, summary, advice, nodes, bizs]
            properties: {cause: *string, urgent: *boolean, summary: *string, advice: *string, nodes: *strings, bizs: *strings, more_bizs: *more, detail: *string}
        stores:
          type: array
          items:
            type: object
            required: [store, kind, state, nodes]
            properties:
              store: {type: string, enum: [database, registry, redis]}
              kind: *string
              state: {type: string, enum: [up, partly_down, down]}
              nodes: *strings
        nodes: {type: array, items: {$ref: '#/components/schemas/ClusterNode'}}
        bizs: &worstBizs {type: array, description: 'Those that refuse callers, or are nearest to running dry or to their ceiling', items: {$ref: '#/components/schemas/ClusterBiz'}}
        more_bizs: *more
    ClusterNode:
      type: object
      required: [node, state, alarms, bizs]
      properties:
        node: *string
        state: {type: string, enum: [serving, degraded, offline, down, stopped, unknown]}
        version: *string
        last_seen: *time
        segment: &generator {type: object, required: [serving], properties: {serving: *boolean, rate: *number, worker: *integer, seconds_left: *number}}
        snowflake: *generator
        clock: {type: object, required: [difference_ms], properties: {tier: *string, difference_ms: {type: integer, format: int64, description: Ahead of the database's}}}
        alarms: {type: array, items: {type: object, required: [kind, message, time], properties: {kind: *string, biz: *string, message: *string, time: *time}}}
        bizs: *worstBizs
        more_bizs: *more
    ClusterBiz:
      type: object
      required: [biz_code, state, rate]
      properties:
        biz_code: *string
        state: *bizState
        rate: *number
        sample: {type: object, description: What the rate rests on, required: [ids, intervals], properties: {ids: *number, intervals: *number}}
        refused: *refused
        seconds_left: {type: number, description: Until a node runs dry without the database}
        ceiling: {type: object, required: [unreserved, held], properties: {unreserved: *number, held: *number, renews_in: *number, seconds_left: *number}}
        opaque: *boolean
        nodes: *strings
