package cli

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/conf"
)

// healthTimeout is below the image's HEALTHCHECK timeout, so that the reason gets printed.
const healthTimeout = 2 * time.Second

func (p process) healthCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "health", Short: "Ask the node at the configured address whether it is ready", Args: cobra.NoArgs}
	cmd.RunE = p.withConfig(p.configFlags(cmd, "listen", "tls"), func(ctx context.Context, cfg *conf.Config, _ []string) error {
		address, err := dialable(cfg.Listen)
		if err != nil {
			return err
		}
		var secured *tls.Config
		if own := cfg.TLS.Config; own != nil {
			secured = &tls.Config{Certificates: own.Certificates, InsecureSkipVerify: true} //nolint:gosec // it asks its own node, and sends no secret
		}
		state, err := askReady(ctx, address, secured)
		if err != nil {
			return err
		}
		p.say("%s", state)
		return nil
	})
	return cmd
}

// dialable turns "all addresses" into loopback. Go listens on IPv4 for [::] too, and a container
// may have no ::1.
func dialable(listen string) (string, error) {
	host, port, err := net.SplitHostPort(listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), err
}

// askReady returns the state of a node that is ready or degraded, and otherwise the reason.
func askReady(ctx context.Context, address string, secured *tls.Config) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	target := url.URL{Scheme: scheme(secured), Host: address, Path: "/readyz"}
	response, err := send(ctx, secured, http.MethodGet, target.String(), "", "", nil)
	if err != nil {
		return "", fmt.Errorf("no answer from %s: %w", address, err)
	}
	defer func() { _ = response.Body.Close() }()
	var body struct {
		Status json.RawMessage `json:"status"` // a word if ready, a number in a problem
		Detail string          `json:"detail"`
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body)
	var state string
	switch {
	case response.StatusCode == http.StatusOK && json.Unmarshal(body.Status, &state) == nil:
		if body.Detail != "" {
			state += ": " + body.Detail
		}
		return state, nil
	case body.Detail != "":
		return "", fmt.Errorf("%s is not ready: %s", address, body.Detail)
	}
	return "", fmt.Errorf("%s answered %s, and not as a node does", address, response.Status)
}
