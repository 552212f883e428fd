package handler

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/idmint/idmint/handler/issue"
	"github.com/idmint/idmint/service"
)

func TestAcceptChoosesTextOnlyIfItIsPreferred(t *testing.T) {
	for accept, want := range map[string]bool{
		"": false, "*/*": false, "application/json": false, "text/html, */*;q=0.8": false, "text/plain;q=0": false,
		"application/json, text/plain, */*": false, "text/plain;q=0.5, application/json": false, "text/plain;q=0.5, */*": false,
		"text/plain": true, "TEXT/PLAIN; charset=utf-8": true, "text/*": true, "text/plain, */*": true, "application/json;q=0.9, text/plain": true,
	} {
		if prefersText(accept) != want {
			t.Errorf("%q: want %t", accept, want)
		}
	}
}

// A query is refused, or means what net/url says that it means.
func FuzzQuery(f *testing.F) {
	for _, raw := range []string{"", "count=3&format=text", "count=%33&tag=7", "count=1&count=2", "count=-1", "c%6funt=+5", "count=%zz", "&&=&"} {
		f.Add(raw, "text/plain;q=0.5, */*")
	}
	f.Fuzz(func(t *testing.T, raw, accept string) {
		q, err := parseQuery(raw, accept, issue.MaxCount)
		if err != nil {
			if !errors.Is(err, service.ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		if q.count < 1 || q.count > issue.MaxCount || q.tag < issue.NoTag {
			t.Fatalf("accepted %+v", q)
		}
		if values, _ := url.ParseQuery(raw); values.Has("count") {
			if n, _ := strconv.ParseInt(strings.TrimSpace(values.Get("count")), 10, 64); n != q.count || !q.many {
				t.Fatalf("count %q gave %+v", values.Get("count"), q)
			}
		}
	})
}
