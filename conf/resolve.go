package conf

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/snowflake"
)

// resolve checks the keys against each other, and works out what follows from them.
func (c *Config) resolve() error {
	if !c.Etcd.InEtcd() {
		c.Etcd.Prefix = ""
	}
	if c.AdminListen == c.Listen && !strings.HasSuffix(c.Listen, ":0") {
		c.AdminListen = ""
	}
	canWitness := c.Etcd.InEtcd() || c.Database().DSN == ""
	c.Segment.Witness = canWitness
	override(&c.Segment.Witness, c.Segment.witness)
	plaintext := slices.ContainsFunc(c.Etcd.Endpoints, func(e string) bool { return strings.HasPrefix(e, "http://") })
	return errors.Join(
		must(c.Segment.Enabled || c.Snowflake.Enabled, "segment.enabled and snowflake.enabled are both false, which leaves nothing to serve"),
		must(c.RESPListen == "" || c.Segment.Enabled, "resp.listen needs segment.enabled"),
		must(!c.Segment.Witness || canWitness, "segment.witness needs etcd.endpoints"),
		must((c.Etcd.User == "") == (c.Etcd.Password == ""), "etcd.user and etcd.password must be set together"),
		must(!plaintext || c.Etcd.TLS == TLS{}, "etcd.tls is set, but an endpoint begins with http://; write https://"),
		must(c.MySQL.DSN == "" || c.Postgres.DSN == "", "mysql.dsn and postgres.dsn are both set; keep one"),
		c.TLS.resolveListening(),
		c.MySQL.resolve(),
		c.Postgres.resolve(),
		c.Etcd.TLS.resolve("etcd.tls"),
		c.Redis.TLS.resolve("redis.tls"),
		c.resolveTable(),
		c.Snowflake.resolveLayout(),
	)
}

func (db *SQL) resolve() error {
	return errors.Join(
		db.TLS.resolve(db.Section+".tls"),
		must(len(db.Stripes) == 0 || db.DSN != "", "%s.stripes needs %[1]s.dsn, which is stripe 0", db.Section),
		must(len(db.Stripes) < *db.stride, "%s.stride (%d) must be at least the number of databases (%d); leave room to add more",
			db.Section, *db.stride, len(db.Stripes)+1),
	)
}

func (c *Config) resolveTable() (err error) {
	table := &c.Segment.Table
	if table.Dialect == "native" {
		name := table.Name
		*table = dao.Table{}
		return must(name == "" || name == "idmint_sequence", "segment.table is only for the dialects leaf and tinyid")
	}
	*table, err = ForeignTable(table.Dialect, table.Name)
	return errors.Join(
		err,
		must(c.MySQL.DSN != "", "segment.dialect %s needs mysql.dsn, for the database that has its table", table.Dialect),
		must(len(c.MySQL.Stripes) == 0, "mysql.stripes needs segment.dialect native"),
		must(!c.Snowflake.Enabled || c.Snowflake.workers != nil,
			"with segment.dialect %s, set snowflake.workers to IDs that Leaf's servers don't use, such as 512-1023, since theirs count up from 0; or set snowflake.enabled to false",
			table.Dialect),
	)
}

// ForeignTable checks a dialect and a table's name, which is that service's usual one if empty.
func ForeignTable(dialect, name string) (dao.Table, error) {
	usual, known := map[string]string{dao.DialectLeaf: "leaf_alloc", dao.DialectTinyid: "tiny_id_info"}[dialect]
	table := dao.Table{Dialect: dialect, Name: cmp.Or(name, usual)}
	if !known {
		return table, fmt.Errorf("the dialect must be leaf or tinyid, not %.40q", dialect)
	}
	plain := regexp.MustCompile(`^[\w$-]{1,64}(\.[\w$-]{1,64})?$`).MatchString(table.Name)
	return table, must(plain, "the table's name must be letters, digits and _ $ -, as table or database.table, not %.80q", table.Name)
}

func override[T any](to, from *T) {
	if from != nil {
		*to = *from
	}
}

func (s *Snowflake) resolveLayout() (err error) {
	s.Layout, err = snowflake.Preset(s.preset)
	if err != nil {
		return fmt.Errorf("snowflake.layout: %w", err)
	}
	l := &s.Layout
	if s.tick != nil {
		l.TickMS = s.tick.Milliseconds()
	}
	override(&l.EpochMS, s.epoch)
	override(&l.TimeBits, s.timeBits)
	override(&l.WorkerBits, s.workerBits)
	override(&l.SequenceBits, s.sequenceBits)
	override(&l.TagBits, s.tagBits)
	if err := l.Validate(); err != nil {
		return fmt.Errorf("the snowflake layout is impossible: %w", err)
	}
	return errors.Join(
		must(s.preset != "js53" || l.Bits() <= 53, "the snowflake layout is js53, but its fields take %d bits, so JavaScript would round its IDs", l.Bits()),
		s.resolveWorkers(),
		must(s.Heartbeat < s.LeaseTTL, "snowflake.heartbeat (%s) must be shorter than snowflake.lease_ttl (%s)", s.Heartbeat, s.LeaseTTL),
		must(s.Heartbeat+time.Duration(l.TickMS)*time.Millisecond <= s.Horizon,
			"snowflake.horizon (%s) must be longer than snowflake.heartbeat (%s), by at least a tick", s.Horizon, s.Heartbeat),
	)
}

func (s *Snowflake) warnings() []string {
	if !s.Enabled || s.preset != "uid-generator" || !s.bareEpoch {
		return nil
	}
	date := time.UnixMilli(*s.epoch).UTC().Format(time.DateOnly)
	return []string{fmt.Sprintf("snowflake.epoch %s is read as midnight UTC, but UidGenerator reads its date in the server's zone. "+
		"To go on from its IDs in China, a new deployment needs %[1]sT00:00:00+08:00; to keep the present reading, write %[1]sT00:00:00Z", date)}
}

func (s *Snowflake) resolveWorkers() error {
	highest := s.Layout.Workers() - 1
	s.Workers = dao.Range{Last: highest, Stride: 1}
	override(&s.Workers, s.workers)
	if s.Workers.Last > highest {
		return fmt.Errorf("snowflake.workers ends at %d, but the layout's highest worker ID is %d", s.Workers.Last, highest)
	}
	if s.datacenter == nil {
		return nil
	}
	machineBits := s.Layout.WorkerBits - snowflake.DatacenterBits
	if machineBits < 1 {
		return fmt.Errorf("snowflake.datacenter needs more than %d worker bits", snowflake.DatacenterBits)
	}
	first := int64(*s.datacenter) << machineBits
	last := first + 1<<machineBits - 1
	s.Workers.First, s.Workers.Last = max(s.Workers.First, first), min(s.Workers.Last, last)
	return must(s.Workers.First <= s.Workers.Last, "snowflake.datacenter %d means worker IDs %d to %d, and snowflake.workers has none of them",
		*s.datacenter, first, last)
}

// CheckServing holds the checks that matter only to a node that is about to serve. localStore says
// that its database is one that other machines cannot share.
func (c *Config) CheckServing(nowMS int64, localStore bool) error {
	for _, listener := range [][2]string{{"listen", c.Listen}, {"fast.listen", c.FastListen}, {"resp.listen", c.RESPListen}} {
		host, _, _ := net.SplitHostPort(listener[1])
		if localStore && !c.Standalone && listener[1] != "" && !IsLoopback(host) {
			return fmt.Errorf("%s is %s, which other machines can reach, but mysql.dsn is not set, and two nodes on embedded stores would issue the same IDs. "+
				"Set mysql.dsn or postgres.dsn for a cluster, or standalone: true (--standalone) if this is the only node", listener[0], listener[1])
		}
	}
	s := c.Snowflake
	return errors.Join(
		must(!s.Enabled || nowMS < s.Layout.End(), "the snowflake layout ran out at %s; set a later snowflake.epoch, or more snowflake.time_bits", clock.Format(s.Layout.End())),
		must(!s.Enabled || s.epoch == nil || *s.epoch <= nowMS, "snowflake.epoch, %s, is in the future", clock.Format(s.Layout.EpochMS)),
	)
}

// IsLoopback reports whether a host is surely this machine.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}
