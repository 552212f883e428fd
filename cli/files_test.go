//go:build linux

package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

// bizCommand runs `idmint biz` against a node.
func (n *node) bizCommand(t *testing.T, status int, args ...string) string {
	t.Helper()
	return n.command(t, status, append([]string{"biz"}, args...)...)
}

func (n *node) importText(t *testing.T, status int, content string, flags ...string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "bizs")
	testbed.Must(t, os.WriteFile(file, []byte(content), 0o600))
	return n.bizCommand(t, status, append([]string{"import", file}, flags...)...)
}

func (n *node) nextID(code string) string { return n.Get("/segment/get/" + code).Field("id") }

func TestAnImportIsAllOrNothing(t *testing.T) {
	n := serve(t)
	const good = "Biz Code;Max ID;Description\norder;11,000;订单表\nuser;5;\n"
	check.Has(t, n.importText(t, 0, good, "--dry-run"), "A dry run, so nothing changed: 2 created")
	said := n.importText(t, 1, good+"a b;1;\n\nuser;6;\n")
	check.Has(t, said, "line 4: biz_code may hold only")
	check.Has(t, said, `line 6: "user" is on line 3 too`)
	check.Has(t, n.importText(t, 1, good+"big;1.23457E+17;\n"), `line 4: Max ID is "1.23457E+17", which a spreadsheet has rounded`)
	check.Refused(t, n.Do("POST", "/admin/import?dryrun=true", good), 400, "invalid", "dry_run")
	twoFaults := n.Do("POST", "/admin/import?progress=true", good+"user;6;\n"+"x;x;\n")
	check.Refused(t, twoFaults, 400, "invalid", "line 4")
	check.Has(t, twoFaults.Field("errors"), `{"line":5,"detail":"Max ID`)
	check.Refused(t, n.Get("/admin/biz/order"), 404, "unknown_biz", "")

	check.Has(t, n.importText(t, 0, good), "Imported: 2 created, 0 updated, 0 unchanged")
	check.Is(t, "the first ID", n.nextID("order"), "11001")
	check.Has(t, n.importText(t, 0, good, "--json"), `"created":0,"updated":0,"unchanged":2,"kept":1`)
	check.Is(t, "the next ID", n.nextID("order"), "11002")
}

func TestAnImportKeepsToItsPreview(t *testing.T) {
	n := serve(t)
	n.Create(`{"biz_code":"order"}`)
	n.nextID("order")
	n.importText(t, 0, "biz_code,max_id\norder,500\n", "--dry-run", "--exit-code") // which only skips
	const file = "biz_code,step,halted\norder,7,false\n"
	preview := "--preview=" + testbed.Answer{Body: n.importText(t, 0, file, "--dry-run", "--json")}.Field("preview")
	n.Expect(200, "PATCH", "/admin/biz/order", `{"halted":true}`)
	check.Has(t, n.importText(t, 1, file, preview), "since the preview")
	n.Expect(200, "PATCH", "/admin/biz/order", `{"halted":false}`)
	check.Has(t, n.importText(t, 0, file, preview), "1 updated")
}

func TestADryRunShowsEachValueAndEveryLift(t *testing.T) {
	n := serve(t)
	file := func(maxID int) string {
		text := "biz_code,max_id,step\n"
		for i := range 150 {
			text += fmt.Sprintf("b%d,%d,%[2]d\n", i, maxID)
		}
		return text
	}
	n.importText(t, 0, file(5))
	n.importText(t, 0, file(5), "--dry-run", "--exit-code")
	said := n.importText(t, 2, file(70), "--dry-run", "--exit-code")
	check.Is(t, "the lifts in "+said, strings.Count(said, "max_id 5 -> 70"), 150)
	check.Is(t, "the steps", strings.Count(said, "step 5 -> 70"), 150)
	n.importText(t, 1, "biz_code,max_id\na,b\n", "--dry-run", "--exit-code")
	check.Is(t, "the first ID", n.nextID("b149"), "6")
}

func TestNoIDUpToAFilesMaxIDIsIssuedAfterItsImport(t *testing.T) {
	dir := "--data-dir=" + t.TempDir()
	n := serve(t, dir)
	for _, code := range []string{"held", "higher", "gone"} {
		n.Create(`{"biz_code":"` + code + `","max_step":1000}`)
		n.nextID(code)
	}
	n.Expect(204, "DELETE", "/admin/biz/gone", "")
	n.Create(`{"biz_code":"daily","pattern":"D{seq:6}"}`)
	n.nextID("daily")
	said := n.importText(t, 0, "biz_code,max_id,period\nheld,800,\nhigher,5000,\ngone,3,\ndaily,,\ndaily,800,all\n")
	check.Has(t, said, "since the file's is lower: 2")
	check.Has(t, said, "1 created, 3 updated, 0 unchanged")
	check.Is(t, "the rows that skip in "+said, strings.Count(said, "skips the numbers that nodes hold"), 3)
	check.Is(t, "the ID above a held range", n.nextID("held"), "1001")
	check.Is(t, "the ID after a lift", n.nextID("higher"), "5001")
	check.Is(t, "the ID above a tombstone", n.nextID("gone"), "1001")
	check.Is(t, "the ID above a period's held range", n.nextID("daily"), "D001001")

	n.importText(t, 0, "biz_code,max_id\nheld,1900\n")
	n.Stop() // which must not give back what the file says is taken
	check.Is(t, "the ID after a restart", serve(t, dir).nextID("held"), "2001")
}

func TestAnExportImportsBackTheSameAndRepeatsNothing(t *testing.T) {
	const shortCover = "--segment-cover=1s" // or late in its day, "daily" would gain the next period between two exports
	from, issued := serve(t, shortCover), map[string]bool{}
	draw := func(n *node) {
		for _, code := range []string{"007", "daily", "coupon", "strict"} {
			for id := range strings.FieldsSeq(n.Expect(200, "GET", "/segment/get/"+code+"?format=text&count=20", "").Body) {
				check.Is(t, "a repeat of "+code+" "+id, issued[code+" "+id], false)
				issued[code+" "+id] = true
			}
		}
	}
	from.Create(`{"biz_code":"007","max_id":123456789012345000,"description":"=cmd|' /C calc'!A0;@x","preload":false}`)
	from.Create(`{"biz_code":"daily","pattern":"-{MMdd}{seq:6}","timezone":"Asia/Shanghai"}`)
	from.Create(`{"biz_code":"coupon","opaque":{"digits":8}}`)
	from.Create(`{"biz_code":"strict","mode":"strict","max_count":50}`)
	from.Create(`{"biz_code":"private","tokens":["sesame"],"stride":3,"residue":0,"max_id":90,"halted":true}`)
	from.Expect(200, "PATCH", "/admin/biz/private", `{"ceiling":50}`)
	draw(from)
	check.Has(t, from.bizCommand(t, 0, "export"), `'007,'123456789012346000,1000,1000000,,'=cmd|' /C calc'!A0;'@x,segment`)

	for _, format := range []string{"csv", "json"} {
		to, file := serve(t, shortCover), filepath.Join(t.TempDir(), "bizs."+format)
		open := from.bizCommand(t, 0, "export", "--format", format)
		check.Has(t, from.importText(t, 0, open), "0 created, 0 updated, 6 unchanged")
		said := to.importText(t, 1, open)
		check.Has(t, said, `opaque biz "coupon" has been used`)
		check.Has(t, said, `biz "private" has tokens`)

		from.bizCommand(t, 0, "export", "--secrets", file)
		check.Has(t, to.bizCommand(t, 0, "import", file), "5 created")
		whole := func(n *node) string { return testnode.WithoutCountChecks(n.bizCommand(t, 0, "export", "--secrets")) }
		check.Is(t, "the export of the import", whole(to), whole(from))
		draw(to)
		from = to
	}
}

func TestACountIsImportedOnlyWithItsKeyOrItsPeriods(t *testing.T) {
	from, to := serve(t), serve(t)
	for _, n := range []*node{from, to} {
		n.Create(`{"biz_code":"coupon","opaque":{"digits":8}}`)
	}
	from.Create(`{"biz_code":"daily","pattern":"{MMdd}{seq:6}"}`)
	from.nextID("coupon")
	check.Has(t, to.importText(t, 1, from.bizCommand(t, 0, "export")), "another key here")
	secrets := from.bizCommand(t, 0, "export", "--secrets", "--json")
	check.Has(t, to.importText(t, 1, secrets), "fixed for life")
	said := to.importText(t, 1, from.Get("/admin/biz").Body)
	check.Has(t, said, `opaque biz "coupon" has been used`)
	check.Has(t, said, `biz "daily" counts by period`)

	var file struct{ Items []map[string]any }
	testbed.Must(t, json.Unmarshal([]byte(secrets), &file))
	key := file.Items[0]["opaque_key"].(string)
	check.Is(t, "the key in an ordinary export", strings.Contains(from.bizCommand(t, 0, "export"), key), false)
	check.Has(t, to.importText(t, 1, "biz_code,opaque_digits,opaque_key\nnew,8,"+key), "has a key and no max_id")
	check.Has(t, to.importText(t, 1, "biz_code,max_id,opaque_digits,opaque_key,key_check\nnew,1,8,"+key+",k0"), "does not match")
	check.Has(t, to.importText(t, 1, "biz_code,max_id,pattern,period\nnew,0,{MMdd}{seq:6},\nnew,9,,101\n"), "dropped a leading zero")
	check.Has(t, to.importText(t, 1, "biz_code,max_id,period\nnew,9,0101\n"), "needs a row for the biz")
}

func TestALargeImportShowsItsProgress(t *testing.T) {
	var file strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&file, "b%d\n", i)
	}
	said := serve(t).importText(t, 0, "biz_code\n"+file.String())
	for _, want := range []string{"check: 20% of 5000 rows", "write: 100% of 5000 rows", "and 4900 more", "5000 created"} {
		check.Has(t, said, want)
	}
}

func TestImportAndExportOnMySQL(t *testing.T) {
	server := testbed.StartMySQL(t)
	t.Run("Leaf's table", func(t *testing.T) {
		db := server.NewDatabase(t)
		testbed.Exec(t, db.Root, `CREATE TABLE leaf_alloc (biz_tag VARCHAR(128) PRIMARY KEY, max_id BIGINT NOT NULL, step INT NOT NULL,
			description VARCHAR(256), update_time TIMESTAMP); INSERT INTO leaf_alloc VALUES ('order', 1, 1000, NULL, NOW())`)
		n := serve(t, "--mysql-dsn", db.DSN(), "--segment-dialect=leaf", "--snowflake-workers=512-1023")
		check.Is(t, "the first ID", n.nextID("order"), "1")
		check.Has(t, n.importText(t, 1, "biz_code,halted\na,no\nb,yes\n"), "line 3: ")
		check.Has(t, n.importText(t, 1, "biz_code\nORDER\n"), "differs only in case")
		check.Has(t, n.importText(t, 0, "biz_code,max_id\norder,800\nuser,11000\n"), "1 created")
		check.Is(t, "the rows", testbed.Number(t, db.Root, "SELECT COUNT(*) FROM leaf_alloc"), 2)
		check.Is(t, "Leaf's max_id, which is its next ID", testbed.Number(t, db.Root, "SELECT max_id FROM leaf_alloc WHERE biz_tag = 'user'"), 11001)
		check.Is(t, "the ID above a held range", n.nextID("order"), "1001")
		check.Has(t, n.importText(t, 0, n.bizCommand(t, 0, "export")), "0 updated, 2 unchanged")
		n.nextID("order")
		check.Has(t, n.bizCommand(t, 0, "lift", "order", "--to=500000"), "500000")
		check.Is(t, "the ID after a lift", n.nextID("order"), "500001")
	})
	t.Run("Tinyid's table", func(t *testing.T) {
		db := server.NewDatabase(t)
		testbed.Exec(t, db.Root, `CREATE TABLE tiny_id_info (biz_type VARCHAR(63) PRIMARY KEY, begin_id BIGINT, max_id BIGINT, step INT, delta INT,
			remainder INT, create_time TIMESTAMP, update_time TIMESTAMP, version BIGINT); CREATE TABLE tiny_id_token (token TEXT, biz_type TEXT)`)
		n := serve(t, "--mysql-dsn", db.DSN(), "--segment-dialect=tinyid", "--snowflake-workers=512-1023")
		n.importText(t, 0, "biz_type,max_id,step,delta,remainder\neven,10,100,2,0\n")
		check.Is(t, "the first ID", n.nextID("even"), "12")
		check.Has(t, n.importText(t, 0, n.bizCommand(t, 0, "export")), "0 updated, 1 unchanged")
		check.Has(t, n.importText(t, 1, "biz_type,delta,remainder\neven,2,1\n"), "fixed for life")
	})
	t.Run("stripes", func(t *testing.T) {
		zero, one := server.NewDatabase(t), server.NewDatabase(t)
		n := serve(t, "--mysql-dsn", zero.DSN(), "--mysql-stripes", one.DSN())
		n.Create(`{"biz_code":"order"}`)
		testbed.Exec(t, one.Root, "INSERT INTO idmint_sequence (biz_code, max_id) VALUES ('order', 90001)")
		check.Has(t, n.bizCommand(t, 0, "export"), "order,90001,")
		check.Has(t, n.bizCommand(t, 0, "lift", "order", "--by=1000"), "91001")
	})
	t.Run("a restore under the witness", func(t *testing.T) {
		db, etcd := server.NewDatabase(t), testbed.StartEtcd(t, 1, nil)
		args := []string{"--mysql-dsn", db.DSN(), "--etcd-endpoints", etcd.Endpoints[0], "--segment-warm=0"}
		n := serve(t, args...)
		for _, body := range []string{`"order"`, `"daily","pattern":"D{seq:6}"`, `"coupon","opaque":{"digits":8}`} {
			n.Create(`{"biz_code":` + body + `}`)
			n.nextID(strings.Split(body, `"`)[1])
		}
		n.Stop()
		testbed.Exec(t, db.Root, "UPDATE idmint_sequence SET max_id = 0; DELETE FROM idmint_period; DELETE FROM idmint_sequence WHERE biz_code = 'coupon'")
		n = serve(t, args...)
		file := n.bizCommand(t, 0, "export", "--json")
		check.Has(t, file, `"biz_code":"order","max_id":"1"`)
		check.Has(t, file, `{"biz_code":"daily","max_id":"1","period":"all",`)
		check.Has(t, n.importText(t, 1, "biz_code\ncoupon\n"), `line 2: biz "coupon" has issued IDs with another`)
	})
}
