package conf

import (
	"strings"

	"github.com/idmint/idmint/dao"
)

// Key is one setting.
type Key struct {
	Name    string // its path in the file, such as mysql.dsn
	Default string
	Help    string
	secret  bool // it has a _file twin, and its value is never shown
	parser
}

// Flag is the key's name on the command line, without the dashes.
func (k Key) Flag() string { return strings.NewReplacer(".", "-", "_", "-").Replace(k.Name) }

// Env is the key's environment variable.
func (k Key) Env() string { return envPrefix + strings.ToUpper(strings.ReplaceAll(k.Name, ".", "_")) }

const (
	envPrefix  = "IDMINT_"
	twinSuffix = "_file"
)

// Keys lists every key, with the _file twins of the secrets.
func Keys() []Key { return new(Config).keys() }

func (c *Config) keys() []Key {
	var keys []Key
	add := func(name, def string, p parser, help string) {
		keys = append(keys, Key{Name: name, Default: def, Help: help, parser: p})
	}
	secret := func(name string, p parser, help string) {
		keys = append(keys, Key{Name: name, Help: help, parser: p, secret: true},
			Key{Name: name + twinSuffix, Help: "a file that holds " + name, parser: parser{Kind: "file"}})
	}
	tls := func(store string, t *TLS) {
		add(store+".tls.ca_file", "", path(&t.caFile), "PEM certificates that vouch for the server; turns TLS on")
		add(store+".tls.cert_file", "", path(&t.certFile), "PEM client certificate")
		add(store+".tls.key_file", "", path(&t.keyFile), "PEM key of the client certificate")
	}

	add("listen", "127.0.0.1:8080", address(&c.Listen), "address to serve on")
	add("fast.listen", "", address(&c.FastListen), "a faster address, with only the ID routes and the health checks (default: off)")
	add("resp.listen", "", address(&c.RESPListen), "address for the Redis protocol (default: off)")
	add("tls.cert_file", "", path(&c.TLS.certFile), "PEM certificate chain; turns TLS on for every listener")
	add("tls.key_file", "", path(&c.TLS.keyFile), "PEM key of that certificate")
	add("tls.client_ca_file", "", path(&c.TLS.caFile), "PEM certificates that vouch for callers; each must then show one")
	add("data_dir", "data", path(&c.DataDir), "directory of the embedded store")
	add("standalone", "false", boolean(&c.Standalone), "allow the embedded store on a non-loopback address: this is the only node")
	add("node", "", name(&c.Node), "this node's name in the registry (default: host name and port)")
	add("request_timeout", "2s", duration(&c.RequestTimeout, "1ms", "5m"), "longest that a request waits")
	add("max_connections", "", number(&c.MaxConnections, 1, 10_000_000), "most open connections, for all listeners together (default: under the limit of open files)")
	add("shutdown_delay", "0s", duration(&c.ShutdownDelay, "0s", "1h"), "how long to keep serving, unready, after SIGTERM")
	add("log.level", "info", level(&c.Log.Level), "debug, info, warn or error")
	add("log.format", "auto", oneOf(&c.Log.Format, "auto", "console", "json"), "console, json, or auto: console on a terminal")
	add("log.access", "false", boolean(&c.Log.Access), "log a line for each HTTP request")
	add("admin.listen", "", address(&c.AdminListen), "a separate address for the admin API, the dashboard and the metrics (default: as listen)")
	secret("admin.token", list(&c.AdminTokens), "tokens for the admin API")
	secret("alarm.webhook", webURL(&c.Webhook), "URL that gets a JSON POST for each alarm")
	add("alarm.format", "json", oneOf(&c.AlarmFormat, "json", "slack", "dingtalk", "wecom", "feishu", "alertmanager"),
		"the body of that POST: json, slack, dingtalk, wecom, feishu or alertmanager")

	database := func(section string, db *SQL, dsnHelp string) {
		db.Section = section
		secret(section+".dsn", plain(&db.DSN), dsnHelp)
		add(section+".migrate", "true", boolean(&db.Migrate), "create and upgrade the tables at start")
		secret(section+".stripes", list(&db.Stripes), "DSNs of further masters, which are stripes 1 and up")
		add(section+".stride", "16", number(&db.stride, 2, 1024), "with stripes, database k issues the numbers with id mod stride = k")
		tls(section, &db.TLS)
	}
	database("mysql", &c.MySQL, "user:password@tcp(host:3306)/database, or a mysql:// or jdbc: URL (default: embedded SQLite)")
	database("postgres", &c.Postgres, "postgres://user:password@host:5432/database, or keywords; in place of mysql.dsn")

	add("etcd.endpoints", "", endpoints(&c.Etcd.Endpoints), "etcd members (default: keep the registry in SQL)")
	add("etcd.prefix", "/idmint", name(&c.Etcd.Prefix), "prefix of all keys in etcd")
	add("etcd.user", "", plain(&c.Etcd.User), "etcd user")
	secret("etcd.password", plain(&c.Etcd.Password), "etcd password")
	tls("etcd", &c.Etcd.TLS)

	add("redis.addrs", "", addresses(&c.Redis.Addresses), "for bizs in redis mode: one server, the sentinels, or members of a cluster")
	add("redis.master_name", "", plain(&c.Redis.MasterName), "needed if the sentinels watch several masters")
	add("redis.prefix", "idmint:", name(&c.Redis.Prefix), "prefix of all keys in Redis")
	add("redis.user", "", plain(&c.Redis.User), "Redis user")
	secret("redis.password", plain(&c.Redis.Password), "Redis password")
	secret("redis.sentinel_password", plain(&c.Redis.SentinelPassword), "the sentinels' password")
	tls("redis", &c.Redis.TLS)

	add("segment.enabled", "true", boolean(&c.Segment.Enabled), "serve /segment")
	add("segment.dialect", "native", oneOf(&c.Segment.Table.Dialect, "native", dao.DialectLeaf, dao.DialectTinyid), "native; or leaf or tinyid, to serve that service's table in place")
	add("segment.table", "", plain(&c.Segment.Table.Name), "that table's name (default: leaf_alloc or tiny_id_info)")
	add("segment.cover", "10m", duration(&c.Segment.Cover, "1ms", "8760h"), "how long a node should last without the database")
	add("segment.warm", "1000", count(&c.Segment.Warm, 0, 100_000), "how many recently active bizs to reserve for at start; 0 for none")
	add("segment.kept_series", "100000", count(&c.Segment.KeptSeries, 1, 10_000_000), "how many series a node keeps in memory")
	add("segment.witness", "", choice(&c.Segment.witness), "keep a second record of the counters, so that a restore repeats nothing (default: on with etcd or the embedded store)")

	s := &c.Snowflake
	add("snowflake.enabled", "true", boolean(&s.Enabled), "serve /snowflake")
	add("snowflake.layout", "leaf", plain(&s.preset), "leaf, js53, uid-generator or yitter; the next six keys adjust it")
	add("snowflake.epoch", "", instant(&s.epoch, &s.bareEpoch), "when time 0 is: a date, an RFC 3339 time, or Unix milliseconds")
	add("snowflake.tick", "", tick(&s.tick), "the time field's unit, from 1ms to 1s")
	add("snowflake.time_bits", "", number(&s.timeBits, 1, 61), "width of the time field")
	add("snowflake.worker_bits", "", number(&s.workerBits, 1, 31), "width of the worker field")
	add("snowflake.sequence_bits", "", number(&s.sequenceBits, 1, 31), "width of the sequence field")
	add("snowflake.tag_bits", "", number(&s.tagBits, 0, 31), "width of the tag field, the lowest")
	add("snowflake.workers", "", span(&s.workers), "worker IDs to use, such as 512-1023 (default: all)")
	add("snowflake.datacenter", "", number(&s.datacenter, 0, 31), "0 to 31: fixes the upper five worker bits")
	add("snowflake.heartbeat", "10s", duration(&s.Heartbeat, "10ms", "1h"), "how often to renew the worker ID")
	add("snowflake.lease_ttl", "30s", duration(&s.LeaseTTL, "100ms", "24h"), "how long a silent node counts as live")
	add("snowflake.horizon", "10m", duration(&s.Horizon, "100ms", "720h"), "how far ahead time is reserved: the outage that a node rides out")
	add("snowflake.max_lead", "1s", duration(&s.MaxLead, "0s", "720h"), "how far ahead of the clock a burst may stamp")
	return keys
}
