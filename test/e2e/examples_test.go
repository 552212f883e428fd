//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/idmint/idmint/test/testbed"
)

func TestTheShellExampleRunsAgainstANode(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	n := clusterOn(t, nil, nil).node()
	base := &url.URL{Scheme: "http", Host: n.Address}
	start := func(env []string, args ...string) *testbed.Process {
		p := testbed.NewProcess(t, testbed.SourceFile("examples/ids.sh"), args...)
		p.Env = env
		p.Start()
		return p
	}
	prints := func(p *testbed.Process, want string) {
		t.Helper()
		status := p.Wait()
		says(t, fmt.Sprintf("%sstatus %d", p.Log(), status), want)
	}

	early := start([]string{"IDMINT_URL=" + base.String()})
	testbed.Eventually(t, "a refused connection", func() error { return expect(early.Log() != "", "none yet") })
	n.restart()
	prints(early, "1 2 3 4 status 0")

	n.Create(`{"biz_code":"order","max_id":"9007199254740992","tokens":["caller-secret"]}`) // above 2^53, where a float would round
	var requests atomic.Int64
	busyAtFirst := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			http.Error(w, "busy", http.StatusServiceUnavailable)
			return
		}
		httputil.NewSingleHostReverseProxy(base).ServeHTTP(w, r)
	}))
	defer busyAtFirst.Close()
	prints(start([]string{"IDMINT_TOKEN=caller-secret"}, busyAtFirst.URL, "order"), "9007199254740993 9007199254740994 9007199254740995 9007199254740996 status 0")
	prints(start(nil, base.String(), "nope"), "idmint: "+n.Get("/segment/get/nope").Field("detail")+" status 1")
}
