package conf

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/idmint/idmint/dao"
)

func file(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "f.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, from Sources) *Config {
	t.Helper()
	c, _, err := Load(from)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheExampleAndTheManualShowEveryKey(t *testing.T) {
	if example, defaults := load(t, Sources{File: "idmint.example.yaml"}), load(t, Sources{}); !reflect.DeepEqual(example, defaults) {
		t.Errorf("the example is not the defaults:\n%+v\n%+v", example, defaults)
	}
	content, _ := readText("idmint.example.yaml")
	shown, _ := readYAML(Keys(), "example", content)
	manual, _ := readText("../docs/reference/configuration.md")
	for _, key := range Keys() {
		if _, ok := shown[key.Name]; !ok {
			t.Errorf("the example lacks %s", key.Name)
		}
		if key.set != nil && !strings.Contains(manual, "`"+key.Name+"`") {
			t.Errorf("the manual lacks %s", key.Name)
		}
	}
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	c := load(t, Sources{
		Env: []string{
			"IDMINT_CONFIG=" + file(t, "node: file\ndata_dir: file\nrequest_timeout: 5 s\nmysql: {dsn: file}\nadmin.token: [a, b]"),
			"IDMINT_NODE=env", "IDMINT_DATA_DIR=env", "IDMINT_REQUEST_TIMEOUT=", "IDMINT_MYSQL_DSN_FILE=" + file(t, "\ufeffsecret\r\n"),
			"IDMINT_ETCD_ENDPOINTS= a:1, http://b:2/ ;c:3,",
		},
		Flags: map[string]string{"node": "flag"},
	})
	got := []any{c.Node, c.DataDir, c.RequestTimeout, c.MySQL.DSN, c.AdminTokens, c.Etcd.Endpoints}
	want := []any{"flag", "env", 5 * time.Second, "secret", []string{"a", "b"}, []string{"a:1", "http://b:2", "c:3"}}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v", got)
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const plain = "node: 节点\nstandalone: yes\nadmin:\n  token: 0123\nsnowflake:\n  epoch: 2020-01-01\n  workers: 512 - 1023\n"
	want := load(t, Sources{File: file(t, plain)})
	if want.Node != "节点" || !want.Standalone || want.AdminTokens[0] != "0123" || want.Snowflake.Layout.EpochMS != 1577836800000 ||
		want.Snowflake.Workers != (dao.Range{First: 512, Last: 1023, Stride: 1}) {
		t.Fatalf("got %+v", want)
	}
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, saved := range []string{crlf, "\ufeff" + crlf, utf16, "---\n" + plain + "---\n", strings.ReplaceAll(plain, "\n", "  \n\n")} {
		if got := load(t, Sources{File: file(t, saved)}); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v", saved, got)
		}
	}
}

var badFiles = map[string]string{
	"mysql:\n  dns: hunter2":                                 `line 2: "mysql.dns" is not a key; the nearest is mysql.dsn`,
	"msyql:\n  dsn: hunter2":                                 "the nearest is mysql.dsn",
	"horizon: 1m":                                            "the nearest is snowflake.horizon",
	"mysql:\n  dsn:hunter2":                                  "a space after the colon",
	"mysql:\n\tdsn: hunter2":                                 "tabs",
	"node: a\nnode: b":                                       "already set",
	"node:\u00a0a\nlisten: :1":                               "no-break",
	"{snowflake.layout: js53, snowflake.tag_bits: 1}":        "JavaScript",
	"{snowflake.layout: yitter, snowflake.sequence_bits: 2}": "reserved",
	"mysql.stripes: hunter2":                                 "needs mysql.dsn",
	"mysql: {dsn: a, stripes: [b, c], stride: 2}":            "number of databases",
	"redis.addrs: redis://:hunter2@h:1":                      "redis.addrs",
	"segment.dialect: leaf":                                  "needs mysql.dsn",
	"{segment.dialect: leaf, mysql.dsn: a}":                  "snowflake.workers",
	"{segment.dialect: tinyid, segment.table: 'a`b'}":        "the table's name",
	"segment.table: a":                                       "only for the dialects",
	"node: [a]":                                              "a plain value",
	"node: \xb6\xa9":                                         "not UTF-8",
	"request_timeout: 2":                                     "request_timeout (f.yaml, line 1) must be a duration with its unit",
	"listen: 8080":                                           "a host and port",
	"standalone: maybe":                                      "true or false",
	"alarm.webhook: hunter2":                                 "http://",
	"etcd.endpoints: http://u:hunter2@h:1":                   "etcd.endpoints",
	"etcd.user: a":                                           "together",
	"admin: {token: hunter2, token_file: x}":                 "keep one",
	"mysql.dsn_file: /dev/null":                              "is empty",
	"mysql.tls.ca_file: /dev/null":                           "no PEM certificate",
	"{segment.witness: true, mysql.dsn: x}":                  "needs etcd.endpoints",
	"snowflake.layout: twitter":                              "not a known layout",
	"snowflake.tag_bits: 4":                                  "67 bits",
	"snowflake.epoch: 1577836800":                            "not seconds",
	"snowflake.workers: 5-1024":                              "highest worker ID is 1023",
	"snowflake: {datacenter: 32}":                            "from 0 to 31",
	"snowflake: {datacenter: 1, workers: 0-31}":              "32 to 63",
	"snowflake.heartbeat: 30s":                               "shorter than snowflake.lease_ttl",
	"snowflake.horizon: 5s":                                  "longer than snowflake.heartbeat",
	"{segment.enabled: no, snowflake.enabled: 0}":            "nothing to serve",
}

func TestABadFileIsRefusedWithItsCauseAndNoSecret(t *testing.T) {
	for content, want := range badFiles {
		path := file(t, content)
		_, _, err := Load(Sources{File: path})
		if err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), path, "f.yaml"), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want %q", content, err, want)
		}
	}
}

func TestWhatMayServe(t *testing.T) {
	for content, want := range map[string]string{
		"listen: localhost:1":              "",
		"listen: '[::1]:1'":                "",
		"{listen: ':1', standalone: true}": "",
		"{listen: ':1', mysql.dsn: x}":     "",
		"listen: ':1'":                     "standalone",
		"listen: 192.0.2.1:1":              "standalone",
		"snowflake.layout: uid-generator":  "ran out at 2024-11-20",
		"{snowflake.layout: uid-generator, snowflake.epoch: 2026-01-01}": "",
		"resp.listen: ':1'":           "standalone",
		"snowflake.time_bits: 30":     "ran out at 2010-11-16",
		"snowflake.epoch: 2999-01-01": "in the future",
		"{listen: ':1', segment.enabled: no, etcd.endpoints: 'e:1'}": "standalone",
	} {
		err := load(t, Sources{File: file(t, content)}).CheckServing(1798000000000, !strings.Contains(content, "dsn"))
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gives %v, want %q", content, err, want)
		}
	}
}

// Whatever a file says, it is refused or gives a configuration that a node can run on.
func FuzzFile(f *testing.F) {
	for content := range badFiles {
		f.Add(content)
	}
	f.Add("snowflake: &a {tick: 10ms, time_bits: 39, tag_bits: 2, datacenter: 3, workers: 100-999}\nsegment: *a")
	f.Fuzz(func(t *testing.T, content string) {
		c := new(Config)
		keys := c.keys()
		file, err := readYAML(keys, "f", content)
		for name := range file {
			if strings.HasSuffix(name, twinSuffix) { // a fuzzer must not choose files to open
				delete(file, name)
			}
		}
		if err != nil || c.fill(keys, file) != nil {
			return
		}
		s := c.Snowflake
		if s.Layout.Validate() != nil || s.Workers.First < 0 || s.Workers.Len() < 1 || s.Workers.Last >= s.Layout.Workers() || c.RequestTimeout <= 0 {
			t.Fatalf("accepted %+v", c)
		}
	})
}

func TestABareDateForUidGeneratorIsWarnedOf(t *testing.T) {
	for epoch, want := range map[string]int{"2016-05-20": 1, "2016-05-20T00:00:00+08:00": 0} {
		c, warnings, err := Load(Sources{Flags: map[string]string{"snowflake.layout": "uid-generator", "snowflake.epoch": epoch}})
		if err != nil || len(warnings) != want || c.Snowflake.Layout.EpochMS != 1463673600000+int64(want)*8*3600_000 {
			t.Errorf("%s gives %d, %q and %v", epoch, c.Snowflake.Layout.EpochMS, warnings, err)
		}
	}
}

func TestTheShippedFileHasAFastListener(t *testing.T) {
	c, warnings, err := Load(Sources{File: "../deploy/idmint.yaml"})
	if err != nil || len(warnings) > 0 || c.FastListen == "" || len(c.AdminTokens) > 0 {
		t.Fatalf("%+v, %q, %v", c, warnings, err)
	}
}
