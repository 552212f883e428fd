package sqlstore

import (
	"fmt"
	"regexp"
	"strings"
)

// Format is the version of the tables that this build makes and needs.
const Format = 2

// migration takes the tables to its format from the one before. Not all databases can roll back DDL,
// so each statement must be harmless to repeat: then many nodes can run them at once, or one can die midway.
type migration struct {
	format     int
	minReader  int // the oldest format whose builds can still use the tables
	statements []string
	additions  []addition
}

// addition adds a column or an index. MySQL and SQLite have no IF NOT EXISTS for that, so a repeat is an error to ignore.
type addition struct{ table, name, statement string }

func addColumn(table, name, definition string) addition {
	return addition{table, name, "ALTER TABLE " + table + " ADD COLUMN " + name + " " + definition}
}

func migrations() []migration {
	return []migration{{format: 1, minReader: 1, statements: []string{
		`CREATE TABLE IF NOT EXISTS idmint_store (
  id         INT NOT NULL PRIMARY KEY,
  format     INT NOT NULL,
  min_reader INT NOT NULL,
  changes    BIGINT NOT NULL
){options}`,
		`CREATE TABLE IF NOT EXISTS idmint_settings (
  name     {name} NOT NULL PRIMARY KEY,
  revision BIGINT NOT NULL,
  stamp    {name} NOT NULL,
  body     TEXT NOT NULL
){options}`,
		`CREATE TABLE IF NOT EXISTS idmint_sequence (
  biz_code        {code} NOT NULL PRIMARY KEY,
  max_id          BIGINT NOT NULL DEFAULT 0,
  step            BIGINT NOT NULL DEFAULT 1000,
  max_step        BIGINT NOT NULL DEFAULT 1000000,
  ceiling         BIGINT NOT NULL DEFAULT 9223372036854775807,
  description     VARCHAR(256) NOT NULL DEFAULT '',
  mode            VARCHAR(32) NOT NULL DEFAULT 'segment',
  features        VARCHAR(256) NOT NULL DEFAULT '',
  pattern         VARCHAR(128) NOT NULL DEFAULT '',
  timezone        VARCHAR(64) NOT NULL DEFAULT '',
  opaque_digits   INT NOT NULL DEFAULT 0,
  opaque_key      VARCHAR(64) NOT NULL DEFAULT '',
  tokens          VARCHAR(2080) NOT NULL DEFAULT '',
  max_count       BIGINT NOT NULL DEFAULT 0,
  preload         BOOLEAN NOT NULL DEFAULT FALSE,
  stride          BIGINT NOT NULL DEFAULT 0,
  residue         BIGINT NOT NULL DEFAULT 0,
  floor           BIGINT NOT NULL DEFAULT 0,
  floor_time      BIGINT NOT NULL DEFAULT 0,
  halted          BOOLEAN NOT NULL DEFAULT FALSE,
  deleted         BOOLEAN NOT NULL DEFAULT FALSE,
  rewound_from    BIGINT NOT NULL DEFAULT 0,
  generation      BIGINT NOT NULL DEFAULT 0,
  drop_generation BIGINT NOT NULL DEFAULT 0,
  version         BIGINT NOT NULL DEFAULT 0,
  update_time     {time} NOT NULL DEFAULT '1970-01-01 00:00:00'
){options}`,
		`CREATE TABLE IF NOT EXISTS idmint_period (
  biz_code    {code} NOT NULL,
  period      {code} NOT NULL,
  max_id      BIGINT NOT NULL,
  version     BIGINT NOT NULL,
  update_time {time} NOT NULL,
  PRIMARY KEY (biz_code, period)
){options}`,
		`CREATE TABLE IF NOT EXISTS idmint_change (
  number   BIGINT NOT NULL PRIMARY KEY,
  token    {name} NOT NULL,
  biz_code {code} NOT NULL
){options}`,
		`CREATE TABLE IF NOT EXISTS idmint_worker (
  worker_id      BIGINT NOT NULL PRIMARY KEY,
  revision       BIGINT NOT NULL,
  owner          {name} NOT NULL,
  node           VARCHAR(255) NOT NULL,
  claim_order    BIGINT NOT NULL,
  last_seen      BIGINT NOT NULL,
  reserved_until BIGINT NOT NULL,
  lease_owner    {name} NOT NULL DEFAULT '',
  lease_from     BIGINT NOT NULL DEFAULT 0,
  lease_until    BIGINT NOT NULL DEFAULT 0
){options}`,
		`INSERT {ignore} INTO idmint_store (id, format, min_reader, changes) VALUES (1, 0, 0, 0){do_nothing}`,
	}}, {format: 2, minReader: 1, statements: []string{
		`CREATE TABLE IF NOT EXISTS idmint_token (
  name    {code} NOT NULL PRIMARY KEY,
  hash    {name} NOT NULL,
  role    {name} NOT NULL,
  prefix  {code} NOT NULL,
  created BIGINT NOT NULL
){options}`,
		`CREATE TABLE IF NOT EXISTS idmint_audit (
  number     BIGINT NOT NULL PRIMARY KEY,
  time_ms    BIGINT NOT NULL,
  actor      {code} NOT NULL,
  action     {name} NOT NULL,
  biz_code   {code} NOT NULL,
  token      {code} NOT NULL,
  old_values TEXT NOT NULL,
  new_values TEXT NOT NULL
){options}`,
		`CREATE TABLE IF NOT EXISTS idmint_node (
  name {code} NOT NULL PRIMARY KEY,
  body TEXT NOT NULL
){options}`,
	}, additions: []addition{
		{"idmint_audit", "idmint_history", "CREATE INDEX idmint_history ON idmint_audit (biz_code, number)"},
		addColumn("idmint_sequence", "auto_step", "BOOLEAN NOT NULL DEFAULT FALSE"),
		addColumn("idmint_sequence", "max_age_ms", "BIGINT NOT NULL DEFAULT 0"),
		addColumn("idmint_sequence", "hint_size", "BIGINT NOT NULL DEFAULT 0"),
		addColumn("idmint_sequence", "hint_time", "BIGINT NOT NULL DEFAULT 0"),
		{"idmint_sequence", "idmint_recent", "CREATE INDEX idmint_recent ON idmint_sequence (hint_time)"},
		addColumn("idmint_sequence", "series", "BOOLEAN NOT NULL DEFAULT FALSE"),
		addColumn("idmint_sequence", "max_series", "BIGINT NOT NULL DEFAULT 0"),
		addColumn("idmint_sequence", "series_count", "BIGINT NOT NULL DEFAULT 0"),
		addColumn("idmint_sequence", "parent", "{code} NOT NULL DEFAULT ''"),
		{"idmint_sequence", "idmint_series", "CREATE INDEX idmint_series ON idmint_sequence (parent, biz_code)"},
	}}}
}

// fill puts a statement's placeholders in the engine's SQL.
func (e Engine) fill(statement string) string {
	return regexp.MustCompile(`\{\w+\}`).ReplaceAllStringFunc(statement, func(name string) string { return e.Schema[name] })
}

// render gives the statements in an engine's SQL, and the one that records them as done.
func (m migration) render(e Engine) (statements []string, record string) {
	for _, statement := range m.statements {
		statements = append(statements, e.fill(statement))
	}
	return statements, fmt.Sprintf("UPDATE idmint_store SET format = %d, min_reader = %d WHERE id = 1 AND format < %[1]d",
		m.format, m.minReader)
}

// Schema is the script that takes a database from a format (0 for none) to Format.
func Schema(e Engine, from int) string {
	var script strings.Builder
	for _, m := range migrations() {
		if m.format > from {
			statements, record := m.render(e)
			for _, a := range m.additions {
				statements = append(statements, e.IfMissing(a.table, a.name, e.fill(a.statement)))
			}
			fmt.Fprintf(&script, "-- Format %d\n%s;\n\n%s;\n\n", m.format, strings.Join(statements, ";\n\n"), record)
		}
	}
	index := ledgerIndex()
	fmt.Fprintf(&script, "-- For bizs with a ledger\n%s;\n\n%s;\n\n", e.fill(ledgerTable), e.IfMissing(index.table, index.name, index.statement))
	return script.String()
}
