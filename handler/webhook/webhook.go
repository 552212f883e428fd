// Package webhook posts alarms as JSON to a URL, in order, without ever making a node wait.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
)

const (
	queueLength = 256
	attempts    = 3
	postTimeout = 5 * time.Second
)

// Sender delivers alarms. With no URL it discards them.
type Sender struct {
	url    string
	log    *zap.Logger
	queue  chan alarm.Alarm
	client *http.Client
}

// New makes a sender, which delivers while Run runs.
func New(url string, log *zap.Logger) *Sender {
	return &Sender{url: url, log: log, queue: make(chan alarm.Alarm, queueLength), client: &http.Client{
		Timeout:   postTimeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		// Following a redirect would turn the POST into a GET, and lose the alarm silently.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Notify queues an alarm.
func (s *Sender) Notify(a alarm.Alarm) {
	if s.url == "" {
		return
	}
	select {
	case s.queue <- a:
	default:
		s.log.Warn("the webhook's queue is full; an alarm is only in this log", zap.String("kind", string(a.Kind)))
	}
}

// Run delivers until ctx ends.
func (s *Sender) Run(ctx context.Context) {
	for {
		select {
		case a := <-s.queue:
			s.deliver(ctx, a)
		case <-ctx.Done():
			return
		}
	}
}

func (s *Sender) deliver(ctx context.Context, a alarm.Alarm) {
	for attempt := 1; ; attempt++ {
		err := s.post(ctx, a)
		if err == nil {
			return
		}
		if attempt == attempts || service.Sleep(ctx, time.Duration(attempt)*500*time.Millisecond) != nil {
			if withURL, ok := errors.AsType[*url.Error](err); ok {
				err = withURL.Err // the URL is often a secret
			}
			s.log.Warn("the webhook did not take an alarm", zap.String("kind", string(a.Kind)), zap.Error(err))
			return
		}
	}
}

func (s *Sender) post(ctx context.Context, a alarm.Alarm) error {
	body, err := json.Marshal(a)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}
