package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/etcdstore"
	"github.com/idmint/idmint/dao/sqlstore"
	"github.com/idmint/idmint/dao/sqlstore/mysql"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/heal/roll"
	"github.com/idmint/idmint/service/worker"
)

// clockTolerance is the difference between two clocks that is worth a warning.
const clockTolerance = 2 * time.Second

const runMigrate = "run `idmint migrate` with an account that has DDL rights"

const fixClock = "run NTP on every machine, and find which clock is wrong; see docs/operations/clock.md"

func (d *doctor) stores(ctx context.Context, cfg *conf.Config) {
	s, err := openForCommand(cfg)
	if d.failed("database", err, "correct that key") {
		return
	}
	defer s.close()
	usable := d.database(ctx, "database", s.sql, s)
	for k, stripe := range s.masters[1:] {
		d.database(ctx, fmt.Sprint("stripe ", k+1), stripe, s)
	}
	if foreign, is := s.Databases[0].Sequences.(*mysql.Foreign); is && service.Do(ctx, s.sql.Ping) == nil &&
		!d.failed("table", service.Do(ctx, foreign.Check), "correct segment.dialect and segment.table, or grant SELECT on it") {
		d.rights(ctx, "table rights", foreign.MissingRights)
	}
	if usable && !cfg.Segment.Table.Foreign() {
		d.bizs(ctx, s.sql)
	}
	if s.redis != nil && !d.failed("redis", service.Do(ctx, s.redis.Check), "check that redis.addrs leads to a master, the password, and the right to run scripts that write keys under redis.prefix") {
		d.ok("redis", "answers, and runs scripts that write")
	}
	registryUsable := usable
	if etcd, is := s.Registry.(*etcdstore.Store); is {
		registryUsable = d.etcd(ctx, etcd)
	}
	if !registryUsable {
		return
	}
	roster, err := service.Bounded(ctx, s.Registry.Roster)
	if d.failed("registry", err, "check the account's right to read it") {
		return
	}
	if usable {
		d.agreement(ctx, s, roster.Header)
	}
	if cfg.Snowflake.Enabled {
		d.workers(roster, cfg.Snowflake)
	}
}

// database reports whether the tables can be read.
func (d *doctor) database(ctx context.Context, name string, store *sqlstore.Store, s *stores) bool {
	if d.failed(name, service.Do(ctx, store.Ping), "check the DSN's address, account, password and database, and that the server is up") {
		return false
	}
	if !s.engine.Local {
		d.server(ctx, name, store, s)
		d.storage(ctx, name, store, s)
	}
	format, err := service.Bounded(ctx, store.Format)
	switch {
	case d.failed(name+" tables", err, "apply the grants of `idmint schema --account`, or upgrade idmint if it says so"):
	case format == 0 && s.engine.Migrate:
		d.found(warning, name+" tables", "are missing, and the first node will need DDL rights to make them", "run `idmint migrate`, or start a node")
	case format == 0:
		d.found(failure, name+" tables", "are missing, and "+s.engine.Section+".migrate is false", runMigrate)
	case format < sqlstore.Format:
		d.found(failure, name+" tables", fmt.Sprintf("have format %d, and this build needs %d", format, sqlstore.Format), runMigrate)
	default:
		d.ok(name+" tables", "have format %d", format)
		if !s.engine.Local {
			d.rights(ctx, name+" rights", store.MissingRights)
		}
		return true
	}
	return false
}

func (d *doctor) server(ctx context.Context, name string, store *sqlstore.Store, s *stores) {
	server, err := service.Bounded(ctx, store.Inspect)
	switch {
	case d.failed(name, err, "check that this is "+s.engine.Product):
		return
	case server.ReadOnly:
		d.found(failure, name, server.Version+" is read-only", "point the DSN at the primary")
	default:
		d.ok(name, "%s answers", server.Version)
	}
	const loses = " can lose reservations; if a node is lost with them, only an estimate keeps IDs from repeating"
	switch check := name + " durability"; {
	case server.Loss == "":
		d.ok(check, "every commit is flushed")
	case s.cfg.Segment.Witness && !s.cfg.Segment.Table.Foreign():
		d.found(warning, check, server.Loss+", so admin changes can be lost; the witness keeps IDs from repeating", server.Fix)
	case server.ReplicaOnly:
		d.found(warning, check, server.Loss+", so a replica"+loses, server.Fix)
	default:
		d.found(failure, check, server.Loss+", so a crash"+loses, server.Fix)
	}
	if lead := time.UnixMilli(server.NowMS).Sub(d.now.Now()); lead.Abs() > clockTolerance {
		d.found(warning, "clock", fmt.Sprintf("the %s's clock differs from this one by %s", name, lead), fixClock)
	}
}

func (d *doctor) storage(ctx context.Context, name string, store *sqlstore.Store, s *stores) {
	check := name + " storage"
	risks, err := service.Bounded(ctx, func(ctx context.Context) ([]sqlstore.Risk, error) { return s.risks(ctx, store) })
	d.failed(check, err, "check that this is "+s.engine.Product)
	for _, risk := range risks {
		status := warning
		if risk.Total {
			status = failure
		}
		d.found(status, check, risk.Error(), "run "+risk.Fix)
	}
}

func (d *doctor) rights(ctx context.Context, check string, find func(context.Context) ([]string, error)) {
	switch missing, err := service.Bounded(ctx, find); {
	case d.failed(check, err, "check that the server takes writes"):
	case len(missing) > 0:
		d.found(failure, check, "the account lacks "+strings.Join(missing, ", "), "GRANT those; `idmint schema --account` prints the statements")
	default:
		d.ok(check, "the account has all that a node needs")
	}
}

func (d *doctor) etcd(ctx context.Context, etcd *etcdstore.Store) bool {
	const full = "see \"etcd is full\" in docs/operations/runbook.md"
	c, err := service.Bounded(ctx, etcd.Inspect)
	switch {
	case d.failed("etcd", err, "check etcd.endpoints, TLS, and that the user may read and write under etcd.prefix"):
		return false
	case len(c.Troubles) > 0:
		d.failed("etcd", errors.New(strings.Join(c.Troubles, "; ")), "bring back the member; for NOSPACE, "+full)
	default:
		d.ok("etcd", "%s", strings.TrimSpace(c.Version+" answers, and allows writes"))
	}
	switch size := fmt.Sprintf("%d MiB of %d", c.Size>>20, c.Quota>>20); {
	case c.Quota == 0:
		d.found(warning, "etcd size", "is not known, since no member told it", "run `etcdctl endpoint status` as root")
	case c.Size > c.Quota/10*8:
		d.found(warning, "etcd size", size, "compact and defragment it; "+full)
	default:
		d.ok("etcd size", "%s", size)
	}
	return true
}

func (d *doctor) agreement(ctx context.Context, s *stores, header dao.Header) {
	stored, err := service.Bounded(ctx, s.sql.Settings)
	if err == nil && d.unverified(ctx, s, stored) {
		return
	}
	if err == nil {
		err = wanted(s.cfg).Check(stored, header)
	}
	if !d.failed("deployment", err, "compare this configuration with that of the running nodes") {
		d.ok("deployment", "agrees with this configuration")
		d.witness(s.cfg, stored, header)
	}
}

// unverified reports whether it has found a database that nodes would not serve from.
func (d *doctor) unverified(ctx context.Context, s *stores, stored dao.Settings) bool {
	err := service.Do(ctx, func(ctx context.Context) error { return wanted(s.cfg).Verify(ctx, s.Stores, stored) })
	for k := 1; k < len(s.Databases) && err == nil && !stored.Witness; k++ {
		if seen, _ := service.Bounded(ctx, s.Databases[k].Roll); roll.IsUnverified(seen) { // one that is down has been reported
			err = roll.Unverified(k, seen)
		}
	}
	if !errors.Is(err, service.ErrUnverified) {
		return false
	}
	d.found(failure, "unverified", err.Error(), "run the one that fits; see docs/operations/recovery.md")
	return true
}

func (d *doctor) witness(cfg *conf.Config, stored dao.Settings, header dao.Header) {
	const check = "witness"
	switch {
	case !cfg.Segment.Enabled:
	case !cfg.Segment.Witness && databaseOf(cfg).Local:
		d.found(warning, check, "is off, so restoring a backup can repeat IDs", "leave segment.witness out")
	case !cfg.Segment.Witness:
		d.ok(check, "is off, so the running nodes are the second record; with etcd, no restore or failover would need a command or an estimate")
	case stored.Revision != 0 && (!stored.Witness || (header.Store != "" && !header.Witness)):
		d.found(warning, check, "does not vouch yet", "upgrade every node, with etcd if any has it, and without segment.witness: false; then wait for snowflake.lease_ttl")
	default:
		d.ok(check, "is on")
	}
}

func (d *doctor) workers(roster dao.Roster, cfg conf.Snowflake) {
	now, _ := d.now()
	free, live, agreeing := cfg.Workers.Len(), 0, 0
	for _, w := range roster.Workers {
		if w.ID >= cfg.Workers.First && w.ID <= cfg.Workers.Last && (w.Live || w.ReservedUntil > now) {
			free--
		}
		if !w.Live {
			continue
		}
		live++
		if lead := worker.ClockDifference(w, now, cfg.Heartbeat); lead.Abs() > clockTolerance {
			d.found(warning, "clock", fmt.Sprintf("the clock of node %q differs from this one by %s, or the node has just died", w.Node, lead), fixClock)
		} else {
			agreeing++
		}
	}
	if live == 0 {
		d.ok("clock", "there is no live node to compare it with")
	} else if agreeing == live {
		d.ok("clock", "agrees with every live node (%d)", live)
	}
	const widen = "widen snowflake.workers, and stop nodes with SIGTERM: a killed node keeps its ID for snowflake.horizon"
	switch detail := fmt.Sprintf("%d of %d are free", free, cfg.Workers.Len()); {
	case roster.Header.Floor > now:
		d.found(warning, "worker IDs", "all are reserved until "+clock.Format(roster.Header.Floor)+", after an adoption or a recovery", "wait until then")
	case free == 0:
		d.found(failure, "worker IDs", detail+", so a killed node cannot come back", widen)
	case free < int64(live):
		d.found(warning, "worker IDs", detail+", too few if every node were killed", widen)
	default:
		d.ok("worker IDs", "%s", detail)
	}
}
