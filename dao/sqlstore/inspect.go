package sqlstore

import (
	"context"
	"fmt"
	"strings"

	"gorm.io/gorm"
)

// Server is what a database server says of itself.
type Server struct {
	Version  string
	ReadOnly bool
	NowMS    int64
	// Loss names a setting with which acknowledged writes can be lost, and Fix says what to set instead.
	Loss, Fix string
	// ReplicaOnly is true if only a replica can lose them. Otherwise a crash can.
	ReplicaOnly bool
}

// Inspect asks the server, which a Local engine lacks.
func (s *Store) Inspect(ctx context.Context) (Server, error) {
	server, err := s.engine.Inspect(ctx, s.pool)
	return server, s.Fail("read the server's settings", err)
}

// Risk is a table that can lose acknowledged writes (rule S2).
type Risk struct {
	Table, Loss, Fix string
	Total            bool // it loses all of them, so it must not be used
}

func (r Risk) Error() string { return r.Table + " " + r.Loss + ", and IDs can then repeat" }

// Risks looks at idmint's own tables, and at any others that are named.
func (s *Store) Risks(ctx context.Context, others ...string) (risks []Risk, err error) {
	if s.engine.Local {
		return nil, nil
	}
	for _, r := range idRights() {
		others = append(others, r.Table)
	}
	err = s.Read(ctx, func(db *gorm.DB) (err error) {
		risks, err = s.engine.Risks(db, others)
		return err
	})
	return risks, s.Fail("read how the tables are stored", err)
}

// WhySkip says why a table of an application cannot get its keys from a biz, if that is so.
func WhySkip(name string, isView bool, keyColumns int, keyType string, isInteger bool) string {
	switch {
	case isView:
		return "it is a view"
	case strings.HasPrefix(name, "idmint_"):
		return "it is one of idmint's own tables"
	case keyColumns == 0:
		return "it has no primary key"
	case keyColumns > 1:
		return "its primary key has several columns"
	case !isInteger:
		return "its primary key is of type " + keyType
	}
	return ""
}

// Right is what a node does with a table, and any one column of that.
type Right struct{ Table, Column, Verbs string }

// idRights is what a node needs on the tables that IDs rest on.
func idRights() []Right {
	return []Right{
		{"idmint_store", "changes", "SELECT, UPDATE"},
		{"idmint_settings", "revision", "SELECT, INSERT, UPDATE"},
		{"idmint_sequence", "version", "SELECT, INSERT, UPDATE"},
		{"idmint_period", "version", "SELECT, INSERT, UPDATE"},
		{"idmint_change", "number", "SELECT, INSERT, DELETE"},
		{"idmint_worker", "revision", "SELECT, INSERT, UPDATE"},
	}
}

// rights is all that a node needs.
func rights() []Right {
	return append(idRights(),
		Right{"idmint_token", "created", "SELECT, INSERT, DELETE"},
		Right{"idmint_audit", "number", "SELECT, INSERT, DELETE"},
		Right{"idmint_node", "body", "SELECT, INSERT, UPDATE, DELETE"})
}

// Grants are the statements that give an account all that a node needs, and no DDL rights.
func Grants(account string) (grants []string) {
	for _, r := range append(rights(), Right{"idmint_ledger", "stride", "SELECT, INSERT, UPDATE, DELETE"}) {
		grants = append(grants, fmt.Sprintf("GRANT %s ON %s TO %s", r.Verbs, r.Table, account))
	}
	return grants
}

// MissingRights is Missing for all that a node needs.
func (s *Store) MissingRights(ctx context.Context) ([]string, error) {
	return s.Missing(ctx, rights()...)
}

// Missing names, as GRANT would, those of some rights that the account lacks. A Local engine has no accounts.
func (s *Store) Missing(ctx context.Context, needed ...Right) (missing []string, err error) {
	for _, r := range needed {
		for verb := range strings.SplitSeq(r.Verbs, ", ") {
			allowed, err := s.engine.Allowed(ctx, s.pool, verb, r.Table, r.Column)
			if err != nil {
				return nil, s.Fail("try "+verb+" on "+r.Table, err)
			}
			if !allowed {
				missing = append(missing, verb+" ON "+r.Table)
			}
		}
	}
	return missing, nil
}
