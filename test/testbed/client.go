//go:build linux

package testbed

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// Token is the admin token of every node in a test.
const Token = "admin-secret"

// Client calls a node, or nginx.
type Client struct {
	Address string
	// Fast, if set, takes the place of Address for all but the operator's routes.
	Fast string
	// Check, if set, sees every answer.
	Check func(*http.Request, Answer)

	t    T
	http *http.Client
}

// NewClient makes a client with connections of its own.
func NewClient(t T, address string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 1000}
	t.Cleanup(transport.CloseIdleConnections)
	return &Client{Address: address, t: t, http: &http.Client{Transport: transport, Timeout: Patience}}
}

// Answer is a response. Status is 0 if there was none, and then Body says why.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

func (a Answer) String() string { return fmt.Sprintf("%d %.300s", a.Status, a.Body) }

// Field is a value in a JSON body, by its path. It is empty if there is none.
func (a Answer) Field(path ...string) string {
	raw := json.RawMessage(a.Body)
	for _, name := range path {
		var object map[string]json.RawMessage
		_ = json.Unmarshal(raw, &object)
		raw = object[name]
	}
	text := string(raw)
	_ = json.Unmarshal(raw, &text)
	return text
}

// Is fails unless the answer has a status and, for an error, a code.
func (a Answer) Is(status int, code string) error {
	if a.Status != status || (code != "" && a.Field("code") != code) {
		return fmt.Errorf("got %s, want %d %s", a, status, code)
	}
	return nil
}

// Do makes a request with the admin token. The headers are pairs of a name and a value.
func (c *Client) Do(method, path, body string, headers ...string) Answer {
	address := c.Address
	if c.Fast != "" && !strings.HasPrefix(path, "/admin") && path != "/metrics" {
		address = c.Fast
	}
	request, err := http.NewRequestWithContext(context.Background(), method, "http://"+address+path, strings.NewReader(body))
	if err != nil {
		return Answer{Body: err.Error()}
	}
	if strings.HasPrefix(path, "/admin") {
		request.Header.Set("Authorization", "Bearer "+Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.http.Do(request)
	if err != nil {
		return Answer{Body: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return Answer{Body: err.Error()}
	}
	answer := Answer{response.StatusCode, response.Header, string(content)}
	if c.Check != nil {
		c.Check(response.Request, answer)
	}
	return answer
}

// Get is Do for a GET.
func (c *Client) Get(path string) Answer { return c.Do(http.MethodGet, path, "") }

// Expect makes a request that must have a status.
func (c *Client) Expect(status int, method, path, body string) Answer {
	c.t.Helper()
	answer := c.Do(method, path, body)
	if err := answer.Is(status, ""); err != nil {
		c.t.Fatalf("%s %s %s: %v", method, path, body, err)
	}
	return answer
}

// Create adds a biz.
func (c *Client) Create(body string) {
	c.t.Helper()
	c.Expect(http.StatusCreated, http.MethodPost, "/admin/biz", body)
}

// Until waits for a path to answer with a status and code.
func (c *Client) Until(path string, status int, code string) {
	c.t.Helper()
	Eventually(c.t, path, func() error { return c.Get(path).Is(status, code) })
}

// Keyed ends the route of a biz with a ledger, so that Draw sends a new key each time.
const Keyed = "?key="

// Draw asks an ID route for count IDs.
func (c *Client) Draw(path string, count int) ([]int64, Answer, error) {
	start := path + "?"
	if strings.HasSuffix(path, Keyed) {
		start = path + rand.Text() + "&"
	}
	answer := c.Get(fmt.Sprintf("%sformat=text&count=%d", start, count))
	if err := answer.Is(http.StatusOK, ""); err != nil {
		return nil, answer, fmt.Errorf("%s: %w", path, err)
	}
	ids := make([]int64, 0, count)
	for line := range strings.Lines(answer.Body) {
		id, err := strconv.ParseInt(strings.TrimSuffix(line, "\n"), 10, 64)
		if err != nil {
			return nil, answer, err
		}
		ids = append(ids, id)
	}
	if len(ids) != count {
		return nil, answer, fmt.Errorf("%s: %d IDs of %d", path, len(ids), count)
	}
	return ids, answer, nil
}
