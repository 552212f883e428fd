package conf

import (
	"strings"
	"testing"

	"github.com/idmint/idmint/test/check"
)

func refusedFor(t *testing.T, variable, meant string) {
	t.Helper()
	_, _, err := Load(Sources{Env: []string{variable + "=hunter2"}})
	if err == nil || !strings.Contains(err.Error(), "rename it to "+meant+",") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%s gives %v, want an error that names %s", variable, err, meant)
	}
}

func TestAMistypedVariableStopsTheStart(t *testing.T) {
	for meant, mistakes := range map[string][]string{
		"IDMINT_MYSQL_DSN": {
			"IDMINT_MYSQL_DNS", "IDMINT_MYQSL_DSN", "IDMINT_MSQL_DS", "IDMINT_MYSQLDSN", "IDMINT_DSN_MYSQL", "IDMINT_MYSQL_URL", "IDMINT_MARIADB_DSN",
			"IDMINT_DATABASE_URL", "IDMINT_DSN", "IDMNIT_MYSQL_DSN", "IDMIN_MYSQL_DNS", "IDMINTT_MYSQL_DSN", "ID_MINT_MYSQL_DSN", "IDMINTMYSQL_DSN",
			"idmint.mysql.dsn", "IDMINT-MYSQL-DSN", "IDMINT_MYSQL_DSN ", " IDMINT_MYSQL_DSN", "\ufeffIDMINT_MYSQL_DSN", "IDMINT_MYSQL_DSN: u:hunter2@tcp(db)/ids?tls",
		},
		"IDMINT_MYSQL_DSN_FILE": {"IDMINT_MYSQL_DNS_FILE", "IDMINT_MYSQL_URL_PATH"},
		"IDMINT_POSTGRES_DSN":   {"IDMINT_POSTGRESQL_DSN", "IDMINT_POSTGRESQL_DNS", "IDMINT_PG_URI", "IDMINT_POSTGRE_DSN"},
		"IDMINT_ETCD_ENDPOINTS": {"IDMINT_ETCD_ENDPOINT", "IDMINT_ETCD_URLS"},
		"IDMINT_REDIS_ADDRS":    {"IDMINT_REDIS_ADDR", "IDMINT_REDIS_URL"},
		"IDMINT_CONFIG":         {"IDMINT_CONFG", "IDMINT_CONF", "IDMINT_CONFIG_FILE", "IDMINT_CONFIG_PATH", "idmint_config"},
	} {
		for _, mistake := range mistakes {
			refusedFor(t, mistake, meant)
		}
	}
}

func TestEveryKeyIsNamedForItsOwnTypos(t *testing.T) {
	for _, key := range Keys() {
		name := key.Env()
		last := len(name) - 1
		refusedFor(t, strings.ToLower(name), name)
		refusedFor(t, strings.ReplaceAll(name, "_", "__"), name)
		refusedFor(t, name[:last], name)
		refusedFor(t, "DI"+name[2:], name)
	}
}

func TestTheVariablesOfKubernetesAndOfClientsNeverStopTheStart(t *testing.T) {
	env := []string{"IDMINT_SERVER=x", "IDMINT_URL=x", "IDMINT_TOKEN=x", "IDMINT_SERVERS=x", "IDMINT_TOKENS_ORDER=x", "IDMINT_SNOWFLAKE_AGE=x"}
	services := []string{"IDMINT", "IDMINT2", "IDMINT_MYSQL", "IDMINT_ETCD", "IDMINT_REDIS", "IDMINT_ADMIN", "IDMINT_LOG", "IDMINT_DATA"}
	for _, key := range Keys() {
		services = append(services, key.Env())
	}
	for _, service := range services {
		for _, suffix := range []string{"_PORT", "_SERVICE_HOST", "_SERVICE_PORT", "_SERVICE_PORT_HTTP", "_PORT_8080_TCP", "_PORT_8080_TCP_ADDR", "_PORT_53_UDP_PROTO"} {
			env = append(env, service+suffix+"=x")
		}
	}
	load(t, Sources{Env: env})
}

func TestAVariableFarFromEveryKeyOnlyWarns(t *testing.T) {
	ours := []string{"IDMINT_HOME=hunter2", "IDMINT_VERSION=hunter2", "IDMINT_MYSQL_PASSWORD=hunter2"}
	others := []string{"PATH=/bin", "ADMIN_CONFIG=x", "ADMIN_TLS_KEY_FILE=x", "MYSQL_DSN=x", "IDMINT_MYSQL_DNS="}
	_, warnings, err := Load(Sources{Env: append(others, ours...)})
	check.OK(t, err)
	check.Is(t, "the number of warnings", len(warnings), len(ours))
	check.Is(t, "whether a value is shown", strings.Contains(strings.Join(warnings, "\n"), "hunter2"), false)
}
