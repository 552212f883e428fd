//go:build linux

package dashboard_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

var puppeteer = flag.String("firefox", "", "run the test in Firefox too, with the node_modules directory that has puppeteer-core")

// TestFirefox is driven from Node, since Firefox does not speak chromedp's protocol.
func TestFirefox(t *testing.T) {
	if *puppeteer == "" {
		t.Skip("scripts/test.sh --thorough runs it")
	}
	n, home := testnode.Start(t, testnode.Gin), t.TempDir()
	file := filepath.Join(home, "bizs.csv")
	check.OK(t, os.WriteFile(file, []byte("biz_code,max_id\nuser,11000\n"), 0o600))
	walk := exec.CommandContext(t.Context(), testbed.Find(t, "node"), "testdata/firefox.cjs",
		testbed.Find(t, "firefox-esr", "firefox"), "http://"+n.Address, testbed.Token, file)
	walk.Env = append(os.Environ(), "NODE_PATH="+*puppeteer, "HOME="+home, "LC_ALL=C.UTF-8")
	if output, err := walk.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	check.Is(t, "the lifted biz", n.Get("/admin/biz/order").Field("max_id"), "9000")
	check.Is(t, "the imported biz", n.Get("/admin/biz/user").Field("max_id"), "11000")
}
