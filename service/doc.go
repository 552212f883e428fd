// Package service and the packages under it hold the rules. They know no HTTP, SQL or etcd. This one
// has what they share: the kinds of failure, a batch of IDs, and ways to wait.
//
// docs/development/rules.md states each rule, and names its test. They are kept here:
//
//	S1 S2 S6     counter/try.go         reserving a range, and showing it to the witness
//	S3           biz/change.go          what an admin may change; the ceiling is in counter/decide.go
//	S4           counter/giveback.go    giving back
//	S5           heal/remedy.go         what follows a restore, which counter/behind.go notices
//	S7           catalog/watch.go       following admin changes; biz/current.go says which outdate a range
//	B1 B2        pace/pace.go           sizing reservations; the warm-up is in catalog/preload.go
//	B3           source/refill/pool.go  refilling in the background; the probe is in deployment/guard.go
//	B4           counter/lanes.go       keeping locked rows apart
//	B6           pace/want.go           reserving only for requests that fit; for snowflake, worker/share.go
//	B7           catalog/periods.go     reserving for the next period; biz/floor.go has a recovery cover that
//	W1           snowflake/generator.go stamping inside the window
//	W2 W3 W4     worker/term.go         claiming, renewing and releasing
//	W5 W6        worker/draw.go         changing terms, and stopping for a new deployment
//	A1           deployment/join.go     agreeing at start
//	A2           deployment/adopt.go    changing what was agreed
//	A3           each store in dao      formats; unknown features are in biz/features.go
//	R1           deployment/recover.go  what a recovery may rely on; nodes catch up in heal/database.go
//	R2           biz/loss.go            lifting by a rate
//	R3 R4        biz/change.go          the halt that only a lift ends; outdating held ranges; for series, biz/resume.go
//	R5           deployment/clock.go    floors from the time, and windows beyond them
//	R6           biz/create.go          defining a biz that a backup lacks
//	R7           admin/stripes.go       counting, and halting, on every stripe
//	R8           deployment/move.go     moving to other stores
//	V1           deployment/gain.go     gaining the witness; heal/witness.go keeps it up with the database
//	V2           witness/raise.go       taking ranges in order, and giving them back
//	V3           admin/witness.go       recording lifts
//	V4           deployment/pair.go     refusing another database
//	V5           witness/space.go       keeping etcd from filling; heal/close.go closes periods
//	V6           witness/embedded.go    the witness file
//	V7           heal/roll/gate.go      which writes count; the roll call is in call.go
//	V8           heal/roll/guess.go     doing without an answer
//	V9           heal/roll/verify.go    a database that nobody vouches for; for nodes and commands, deployment/verify.go
//	V10          deployment/clone.go    making a copy a deployment of its own
//	V11          each client            checking held ranges; for Go, client/check.go at the repository's root
//	L1           source/ledger          giving each key one number; the transaction is in dao/sqlstore/ledger.go
//	L2           admin/ledger.go        listing every number, as issued or skipped
//
// docs/development/architecture.md shows how the packages fit together.
package service
