package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service/admin"
	"github.com/idmint/idmint/text"
)

// remote is the admin API of a node.
type remote struct {
	p                         process
	server, token, tokenFile  string
	caFile, certFile, keyFile string
	asJSON                    bool
	contentType               string // of the requests; empty for none
}

// remoteFlags makes a command, and those under it, talk to a node.
func (p process) remoteFlags(cmd *cobra.Command) *remote {
	r := &remote{p: p}
	flags := cmd.PersistentFlags()
	flags.StringVar(&r.server, "server", "", "the node's admin address; or set "+conf.ServerEnv+" (default: 127.0.0.1:8080)")
	flags.StringVar(&r.token, "token", "", "the admin token; or set IDMINT_ADMIN_TOKEN")
	flags.StringVar(&r.tokenFile, "token-file", "", "a file that holds it; or set IDMINT_ADMIN_TOKEN_FILE (default: data/admin.token, for a local node)")
	flags.StringVar(&r.caFile, "ca-file", "", "PEM certificates that vouch for the node; implies https (default: the system's)")
	flags.StringVar(&r.certFile, "cert-file", "", "PEM client certificate, for a node with tls.client_ca_file")
	flags.StringVar(&r.keyFile, "key-file", "", "PEM key of that certificate")
	flags.BoolVar(&r.asJSON, "json", false, "print JSON")
	return r
}

func (p process) getenv(name string) (value string) {
	for _, pair := range p.env {
		if after, found := strings.CutPrefix(pair, name+"="); found {
			value = strings.TrimSpace(after)
		}
	}
	return value
}

func (r *remote) base(secured *tls.Config) (*url.URL, error) {
	server := cmp.Or(r.server, r.p.getenv(conf.ServerEnv))
	if server == "" {
		server, _ = dialable(cmp.Or(r.p.getenv("IDMINT_ADMIN_LISTEN"), r.p.getenv("IDMINT_LISTEN"), "127.0.0.1:8080"))
	}
	if !strings.Contains(server, "://") {
		server = scheme(secured) + "://" + server
	}
	base, err := url.Parse(strings.TrimRight(server, "/"))
	if err != nil || base.Host == "" || base.User != nil || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("--server must be host:port, or an http or https URL with no user")
	}
	return base, nil
}

// findToken never sends the local node's token to another machine.
func (r *remote) findToken(base *url.URL) (string, error) {
	tokens, file := r.token, r.tokenFile
	if tokens == "" && file == "" {
		tokens, file = r.p.getenv("IDMINT_ADMIN_TOKEN"), r.p.getenv("IDMINT_ADMIN_TOKEN_FILE")
	}
	if tokens == "" && file == "" && conf.IsLoopback(base.Hostname()) {
		file = filepath.Join(cmp.Or(r.p.getenv("IDMINT_DATA_DIR"), "data"), tokenFileName)
	}
	const advice = "give the admin token with --token, --token-file or IDMINT_ADMIN_TOKEN"
	if tokens == "" && file != "" {
		raw, err := os.ReadFile(file) //nolint:gosec // the operator names the file
		if err != nil {
			return "", fmt.Errorf("%w; %s", err, advice)
		}
		tokens, _ = text.Decode(raw)
	}
	for token := range strings.FieldsSeq(strings.ReplaceAll(tokens, ",", " ")) { // a node's list works too
		return token, nil
	}
	return "", errors.New(advice)
}

// do makes a request, and reads the body of its answer if that is a success.
func (r *remote) do(ctx context.Context, method, path string, body []byte, read func(io.Reader) error) error {
	secured, err := conf.ClientTLS(r.caFile, r.certFile, r.keyFile)
	if err != nil {
		return err
	}
	base, err := r.base(secured)
	if err != nil {
		return err
	}
	token, err := r.findToken(base)
	if err != nil {
		return err
	}
	patience := 15 * time.Second
	if strings.HasPrefix(path, "/import") || strings.HasPrefix(path, "/export") || strings.HasPrefix(path, "/lift") || strings.Contains(path, "/ledger?") {
		patience = 2 * admin.BulkTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	response, err := send(ctx, secured, method, base.String()+"/admin"+path, token, r.contentType, body)
	if err != nil {
		return fmt.Errorf("no answer from %s: %w; is a node running there? --server names another", base.Host, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 == 2 {
		return read(response.Body)
	}
	var problem transport.Problem
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) != nil || problem.Code == "" {
		return fmt.Errorf("%s answered %s, and not as a node does", base.Host, response.Status)
	}
	return problemError(problem)
}

// send uses no proxy, and follows no redirect, either of which could take a token elsewhere.
func send(ctx context.Context, secured *tls.Config, method, target, token, contentType string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	return (&http.Transport{DisableKeepAlives: true, TLSClientConfig: secured}).RoundTrip(request)
}

// problemError is a node's refusal.
type problemError transport.Problem

func (problem problemError) Error() string {
	lines := []string{printable(problem.Detail)}
	if len(problem.Errors) > 0 {
		lines[0] = "nothing was imported"
	}
	for _, e := range problem.Errors {
		lines = append(lines, fmt.Sprintf("  line %d: %s", e.Line, printable(e.Detail)))
	}
	return strings.Join(lines, "\n")
}

// act makes a request whose answer has nothing to read, and then says what was done.
func (r *remote) act(ctx context.Context, method, path, field, name, done string) error {
	if err := r.do(ctx, method, path, nil, func(io.Reader) error { return nil }); err != nil {
		return err
	}
	if r.asJSON {
		return printJSON(r.p, object{field: asJSON(name)})
	}
	r.p.say(done, printable(name))
	return nil
}

// group is a command that only holds others.
func group(name, short string) *cobra.Command {
	help := func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // with something to run, an unknown word is an error
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: help}
}

// fetch makes a request whose answer is JSON.
func fetch[T any](ctx context.Context, r *remote, method, path string, body []byte) (answer T, err error) {
	err = r.do(ctx, method, path, body, func(body io.Reader) error { return json.NewDecoder(body).Decode(&answer) })
	return answer, err
}
