package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/idmint/idmint/handler/dashboard"
)

func get(t *testing.T, path, etag string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", etag)
	dashboard.Handler().ServeHTTP(answer, request)
	return answer
}

func TestEveryAnswerHasItsTypeAndAStrictPolicy(t *testing.T) {
	for _, c := range []struct {
		path        string
		status      int
		contentType string
	}{
		{"/ui", 200, "text/html"},
		{"/ui/", 200, "text/html"},
		{"/ui/main.js", 200, "text/javascript"},
		{"/ui/base.css", 200, "text/css"},
		{"/ui/icon.svg", 200, "image/svg+xml"},
		{"/ui/missing.js", 404, "text/plain"},
		{"/ui/.", 404, "text/plain"},
		{"/ui/../dashboard.go", 404, "text/plain"},
	} {
		answer := get(t, c.path, "")
		header := answer.Header()
		if answer.Code != c.status || !strings.HasPrefix(header.Get("Content-Type"), c.contentType) || header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s: %d %v", c.path, answer.Code, header)
		}
		policy := header.Get("Content-Security-Policy")
		for _, want := range []string{"default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "require-trusted-types-for 'script'"} {
			if !strings.Contains(policy, want) || strings.Contains(policy, "unsafe") {
				t.Errorf("%s: the policy is %q, want %s and nothing unsafe", c.path, policy, want)
			}
		}
	}
}

func TestABrowserRevalidatesItsCopy(t *testing.T) {
	header := get(t, "/ui/main.js", "").Header()
	same, other := get(t, "/ui/main.js", header.Get("ETag")), get(t, "/ui/api.js", header.Get("ETag"))
	if header.Get("Cache-Control") != "no-cache" || same.Code != 304 || other.Code != 200 {
		t.Errorf("%v, then %d for the same content and %d for another", header, same.Code, other.Code)
	}
}

func TestNoFileNamesAnotherHost(t *testing.T) {
	files, err := os.ReadDir("assets")
	if err != nil || len(files) == 0 {
		t.Fatalf("%d files: %v", len(files), err)
	}
	for _, file := range files {
		answer := get(t, "/ui/"+file.Name(), "")
		if answer.Code != 200 || strings.Contains(strings.ReplaceAll(answer.Body.String(), "http://www.w3.org/2000/svg", ""), "://") {
			t.Errorf("%s has status %d, or holds a URL", file.Name(), answer.Code)
		}
	}
}
