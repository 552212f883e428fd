//go:build linux

package webhook

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
)

// robot is a mock of a chat service, by its documentation: where it looks for the text, and what it answers.
type robot struct {
	kind, text        []string
	maxBytes, refuses int
	yes, no           string
}

var robots = map[string]robot{
	"slack":    {nil, []string{"text"}, 40_000, 400, "ok", "no_text"},
	"dingtalk": {[]string{"msgtype"}, []string{"text", "content"}, 20_000, 200, `{"errcode":0,"errmsg":"ok"}`, `{"errcode":40035,"errmsg":"缺少参数 json"}`},
	"wecom":    {[]string{"msgtype"}, []string{"text", "content"}, 2048, 200, `{"errcode":0,"errmsg":"ok"}`, `{"errcode":40008,"errmsg":"invalid message type"}`},
	"feishu":   {[]string{"msg_type"}, []string{"content", "text"}, 20_000, 200, `{"code":0,"msg":"success"}`, `{"code":19002,"msg":"params error, msg_type need"}`},
}

func (r robot) start(t *testing.T) (url string, texts chan string) {
	texts = make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		raw, _ := io.ReadAll(request.Body)
		body := testbed.Answer{Body: string(raw)}
		if text := body.Field(r.text...); text != "" && len(text) <= r.maxBytes && (r.kind == nil || body.Field(r.kind...) == "text") {
			texts <- text
			_, _ = io.WriteString(w, r.yes)
			return
		}
		w.WriteHeader(r.refuses)
		_, _ = io.WriteString(w, r.no)
	}))
	t.Cleanup(server.Close)
	return server.URL, texts
}

func TestEachChatServiceTakesItsFormat(t *testing.T) {
	for format, r := range robots {
		url, texts := r.start(t)
		sender := New(Target{url, format}, zap.NewNop())
		flood := make([]alarm.Alarm, outboxSize)
		for i := range flood {
			flood[i] = alarm.Alarm{Kind: []alarm.Kind{alarm.CoverShort, alarm.NearCeiling, alarm.Exhausted}[i%3], Biz: fmt.Sprint(i), Node: "a:1", Message: `<!channel> "` + strings.Repeat("满", 400)}
		}
		sender.send(t.Context(), flood...)
		sender.send(t.Context(), alarm.Alarm{Kind: alarm.DatabaseDown, Node: "a:1", Resolved: true})
		if len(texts) != 2 || sender.Lost.Load() != 0 {
			t.Fatalf("%s took %d messages of 2", format, len(texts))
		}
		text := <-texts
		check.Has(t, text, "idmint ALARM on a:1: exhausted: ")
		check.Has(t, text, "(and 84 more bizs)")
		check.Has(t, text, "more, which are in the node's log")
		check.Is(t, "a tag for "+format, strings.Contains(text, "<"), false)
		check.Has(t, <-texts, "idmint resolved on a:1: database_down")
	}
}

func TestARefusalIsLoggedAndCounted(t *testing.T) {
	for name, wrong := range map[string]struct{ format, cause string }{
		"slack": {"json", "status 400, no_text"}, "dingtalk": {"json", "40035"}, "wecom": {"slack", "40008"}, "feishu": {"json", "19002"},
	} {
		url, _ := robots[name].start(t)
		core, logs := observer.New(zap.InfoLevel)
		sender := New(Target{url, wrong.format}, zap.New(core))
		sender.send(t.Context(), alarm.Alarm{Kind: alarm.Exhausted})
		check.Is(t, "the alarms lost to "+name, sender.Lost.Load(), 1)
		check.Has(t, fmt.Sprint(logs.All()), wrong.cause)
	}
}

func TestAlertmanagerFiresAndResolves(t *testing.T) {
	dir, client := t.TempDir(), testbed.NewClient(t, testbed.FreeAddress(t))
	config := filepath.Join(dir, "config.yaml")
	testbed.Must(t, os.WriteFile(config, []byte("{route: {receiver: none}, receivers: [{name: none}]}"), 0o600))
	server := testbed.NewProcess(t, testbed.Find(t, "prometheus-alertmanager", "alertmanager"),
		"--config.file="+config, "--storage.path="+dir, "--web.listen-address="+client.Address, "--cluster.listen-address=")
	server.Start()
	server.Await(func() error { return client.Get("/-/ready").Is(200, "") })
	active := func() string {
		var alerts []struct{ Labels, Annotations map[string]string }
		testbed.Must(t, json.Unmarshal([]byte(client.Get("/api/v2/alerts").Body), &alerts))
		return fmt.Sprint(alerts)
	}

	sender := New(Target{"http://" + client.Address, "alertmanager"}, zap.NewNop())
	a := alarm.Alarm{Kind: alarm.Exhausted, Node: "a:1", Biz: "订单", Message: "full", Time: time.Now()}
	sender.send(t.Context(), a)
	check.Is(t, "the alerts", active(), "[{map[alertname:idmint_exhausted biz:订单 node:a:1 severity:critical] map[summary:full]}]")
	a.Resolved = true
	sender.send(t.Context(), a)
	check.Is(t, "the alerts at the end", active(), "[]")
	check.Is(t, "the alarms lost", sender.Lost.Load(), 0)
}
