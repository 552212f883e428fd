# Every key of idmint, at its default. Use it with: idmint --config idmint.yaml
# A key's variable is IDMINT_ and its path in capitals; its flag is its path with dashes.
# Each secret has a _file twin, which names a file that holds it.

listen: 127.0.0.1:8080
data_dir: data            # the embedded store; unused with MySQL
standalone: false         # true allows the embedded store on a non-loopback address
node:                     # default: host name and port
request_timeout: 2s
max_connections:          # for all listeners together; default: under the limit of open files
shutdown_delay: 0s        # how long to keep serving, unready, after SIGTERM

fast:
  listen:                 # the ID routes and the health checks, faster; default: off

resp:
  listen:                 # the Redis protocol; default: off

tls:                      # for every listener; default: off
  cert_file:
  key_file:
  client_ca_file:         # callers must show a certificate that it has signed

log:
  level: info
  format: auto            # console on a terminal, otherwise json
  access: false           # a line for each HTTP request

admin:
  listen:                 # a separate address for the admin API, the dashboard and the metrics
  token:                  # one, or a list; default: <data_dir>/admin.token on the embedded store
  token_file:

alarm:
  webhook:                # gets a POST for each alarm
  webhook_file:
  format: json            # or slack, dingtalk, wecom, feishu, alertmanager

mysql:
  dsn:                    # user:password@tcp(host:3306)/database, or a mysql:// or jdbc: URL; default: embedded SQLite
  dsn_file:
  migrate: true           # false for an account with no DDL rights
  stripes: []             # DSNs of further masters
  stripes_file:
  stride: 16              # with stripes: database k issues id mod stride = k
  tls:
    ca_file:
    cert_file:
    key_file:

postgres:                 # in place of mysql, with the same keys
  dsn:                    # postgres://user:password@host:5432/database
  dsn_file:
  migrate: true
  stripes: []
  stripes_file:
  stride: 16
  tls:
    ca_file:
    cert_file:
    key_file:

etcd:
  endpoints: []           # default: the worker registry is in the SQL database
  prefix: /idmint
  user:
  password:
  password_file:
  tls:
    ca_file:
    cert_file:
    key_file:

redis:
  addrs: []               # for bizs in redis mode: one server, the sentinels, or members of a cluster
  master_name:            # needed if the sentinels watch several masters
  prefix: "idmint:"
  user:
  password:
  password_file:
  sentinel_password:
  sentinel_password_file:
  tls:
    ca_file:
    cert_file:
    key_file:

segment:
  enabled: true
  dialect: native         # or leaf or tinyid, to serve that service's table in place
  table:
  cover: 10m              # how long a node should last without the database
  warm: 1000              # how many recently active bizs to reserve for at start
  kept_series: 100000     # how many series a node keeps in memory
  witness:                # a second record of the counters; default: on with etcd or the embedded store

snowflake:
  enabled: true
  layout: leaf            # or js53, uid-generator, yitter; the next six keys adjust it
  epoch:
  tick:
  time_bits:
  worker_bits:
  sequence_bits:
  tag_bits:
  workers:                # such as 512-1023; default: all
  datacenter:             # 0 to 31
  heartbeat: 10s
  lease_ttl: 30s
  horizon: 10m            # the registry outage that a node rides out
  max_lead: 1s
