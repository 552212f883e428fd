package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/idmint/idmint/"

func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

// floors lists the packages of service and of handler from the bottom up. A package may import only
// those on lower floors, so neighbours on one floor know nothing of each other.
var floors = [][]string{
	{"service"},
	{"service/alarm", "service/clock", "service/pace", "service/source/refill"},
	{"service/format", "service/snowflake"},
	{"service/biz", "service/decode", "service/worker", "service/witness"},
	{"service/counter", "service/seed"},
	{"service/heal"},
	{"service/heal/roll"},
	{"service/source", "service/deployment"},
	{"service/source/*", "service/status"},
	{"service/catalog", "service/access", "service/audit"},
	{"service/admin"},
	{"service/node"},
	{"service/cluster"},
	{"handler/metrics", "handler/sheet", "handler/webhook", "handler/dashboard"},
	{"handler/transport"},
	{"handler/issue"},
	{"handler/admin", "handler/leaf", "handler/tinyid", "handler/resp"},
	{"handler"},
}

// floorOf is -1 for a package that has no floor.
func floorOf(path string) int {
	if under(path, "service/format") {
		path = "service/format"
	}
	if strings.HasPrefix(path, "service/source/") && path != "service/source/refill" { // a mode
		path = "service/source/*"
	}
	return slices.IndexFunc(floors, func(floor []string) bool { return slices.Contains(floor, path) })
}

// mayImport is the direction of imports: cli → handler → service → dao.
func mayImport(from, path string) bool {
	to, ours := strings.CutPrefix(path, module)
	if !ours {
		transport := under(path, "net/http", "database/sql", "gorm.io", "go.etcd.io", "github.com/redis", "github.com/gin-gonic", "github.com/valyala")
		switch {
		case from == "service/biz" && under(path, "context", "time", "os", "math/rand", "crypto/rand"): // it is pure
			return false
		case from == "dao/sqlstore" && under(path, "gorm.io/driver", "github.com"): // a database's driver is in its own package
			return false
		}
		return !transport || (!under(from, "service") && from != "dao")
	}
	contracts := to == "dao" || to == "text"
	switch {
	case from == ".":
		return to == "cli"
	case under(from, "client"): // a module of its own
		return under(to, "client")
	case from == "cli":
		return !under(to, "test", "dao/memstore", "dao/daotest")
	case from == "service/counter" && to == "service/alarm": // it returns errors, and heal sets the alarms
		return false
	case under(from, "handler", "service"):
		return floorOf(from) >= 0 && (contracts || (floorOf(to) >= 0 && floorOf(to) < floorOf(from)))
	case from == "conf":
		return contracts || under(to, "service")
	case under(from, "dao"):
		return to == "dao" || (to == "dao/sqlstore" && under(from, to))
	}
	return under(from, "test")
}

func TestImportsRunOneWay(t *testing.T) {
	for from, path := range map[string]string{
		"service/biz": module + "handler", "handler": module + "dao/sqlstore", "dao/sqlstore": module + "service",
		"service/worker": module + "conf", "service": "net/http", "cli": module + "dao/memstore",
		"service/source/segment": module + "service/catalog", "service/source/redis": module + "service/source/segment", "service/counter": module + "service/alarm",
		"handler/leaf": module + "handler/admin", "service/unlisted": module + "dao", "dao/sqlstore/mysql": module + "dao/sqlstore/sqlite",
	} {
		if mayImport(from, path) {
			t.Errorf("the rule lets %s import %s", from, path)
		}
	}
	checked := 0
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, ".") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			checked++
			if !mayImport(filepath.ToSlash(filepath.Dir(path)), strings.Trim(spec.Path.Value, `"`)) {
				t.Errorf("%s may not import %s", path, spec.Path.Value)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
