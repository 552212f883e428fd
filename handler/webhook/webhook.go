// Package webhook posts alarms to a URL, the most urgent first, without ever making a node wait. formats.go has the bodies.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
)

const (
	attempts    = 3 // for an alarm that is no longer on
	postTimeout = 5 * time.Second
	longestWait = time.Hour // that a receiver can ask for
	// chatTurn keeps a whole cluster under the 20 messages a minute that DingTalk and WeCom take. Past that,
	// DingTalk takes none for ten minutes.
	chatTurn = 3500 * time.Millisecond
)

// errRefused marks an answer that another try would get too.
var errRefused = errors.New("it was refused")

// Target is where alarms go, and in which format. With no URL they are discarded.
type Target struct{ URL, Format string }

// Sender delivers alarms.
type Sender struct {
	Lost atomic.Int64 // alarms that were not delivered

	target atomic.Pointer[Target]
	log    *zap.Logger
	outbox outbox
	wake   chan struct{}
	client *http.Client
}

// New makes a sender, which delivers while Run runs.
func New(target Target, log *zap.Logger) *Sender {
	s := &Sender{log: log, wake: make(chan struct{}, 1), client: &http.Client{
		Timeout:   postTimeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		// Following a redirect would turn the POST into a GET, and lose the alarm silently.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	s.Retarget(target)
	return s
}

// Retarget applies to all that is not yet sent.
func (s *Sender) Retarget(target Target) { s.target.Store(&target) }

// Notify queues an alarm.
func (s *Sender) Notify(a alarm.Alarm) {
	if s.target.Load().URL == "" {
		return
	}
	s.queue(false, letter{Alarm: a})
	service.Nudge(s.wake)
}

func (s *Sender) queue(again bool, letters ...letter) {
	for _, l := range s.outbox.add(again, letters...) {
		s.Lost.Add(1)
		s.log.Warn("the webhook's queue is full; an alarm is only in this log", zap.String("kind", string(l.Kind)))
	}
}

// Node is what a Sender asks of its node.
type Node struct {
	Active func() []alarm.Alarm
	// Place is this node's among those that it last knew to run. It needs no store.
	Place func() (index, count int)
	Now   func() int64 // in Unix milliseconds, by a clock that all nodes share
}

// Run delivers until ctx ends.
func (s *Sender) Run(ctx context.Context, node Node) {
	reminders := time.NewTicker(remindEvery)
	defer reminders.Stop()
	for failures := 0; ctx.Err() == nil; {
		if s.outbox.isEmpty() {
			s.awaitNews(ctx, node, reminders.C)
			continue
		}
		f := formatOf(s.target.Load().Format)
		if f.chat && node.awaitTurn(ctx) != nil {
			return
		}
		var pause time.Duration
		if err := s.deliver(ctx, node, s.outbox.take(f.chat || f.forgets)); err != nil {
			asked, _ := errors.AsType[service.RetryAfter](err)
			pause = min(max(time.Duration(asked), min(500*time.Millisecond<<min(failures, 7), time.Minute)), longestWait)
			failures++
		} else {
			failures = 0
		}
		if f.chat {
			pause = max(pause, chatTurn-time.Duration(node.Now())*time.Millisecond%chatTurn) // the rest of this turn
		}
		_ = service.Sleep(ctx, pause)
	}
}

// awaitNews also repeats the alarms that are on, for a receiver that would forget them.
func (s *Sender) awaitNews(ctx context.Context, node Node, reminders <-chan time.Time) {
	select {
	case <-reminders:
		if formatOf(s.target.Load().Format).forgets {
			for on := range slices.Chunk(node.Active(), outboxSize) {
				_ = s.post(ctx, *s.target.Load(), on) // the next reminder tries again
			}
		}
	case <-s.wake:
	case <-ctx.Done():
	}
}

// awaitTurn waits for this node's turn. Nodes take turns by the clock, so they need no store to agree.
func (n Node) awaitTurn(ctx context.Context) error {
	for {
		index, count := n.Place()
		now := time.Duration(n.Now()) * time.Millisecond
		if int(now/chatTurn)%count == index {
			return nil
		}
		if err := service.Sleep(ctx, chatTurn-now%chatTurn); err != nil {
			return err
		}
	}
}

// deliver makes one post. If that may succeed later, it puts back the letters that are still worth it, and fails.
func (s *Sender) deliver(ctx context.Context, node Node, letters []letter) error {
	target := *s.target.Load()
	if target.URL == "" {
		return nil
	}
	alarms := make([]alarm.Alarm, len(letters))
	for i, l := range letters {
		alarms[i] = l.Alarm
	}
	err := s.post(ctx, target, alarms)
	if err == nil {
		return nil
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL is often a secret
	}
	var kept []letter
	active := node.Active()
	for _, l := range letters {
		l.tries++
		isOn := !l.Resolved && slices.ContainsFunc(active, func(a alarm.Alarm) bool { return isAbout(a, l.Alarm) })
		if !errors.Is(err, errRefused) && (isOn || l.tries < attempts) {
			kept = append(kept, l)
		}
	}
	s.Lost.Add(int64(len(letters) - len(kept)))
	s.log.Warn("the webhook did not take an alarm", zap.String("kind", string(alarms[0].Kind)), zap.Int("alarms", len(alarms)), zap.Int("to_try_again", len(kept)), zap.Error(err))
	if len(kept) == 0 {
		return nil
	}
	s.queue(true, kept...)
	return err
}

func (s *Sender) post(ctx context.Context, target Target, alarms []alarm.Alarm) error {
	f := formatOf(target.Format)
	body, err := f.body(alarms)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if strings.Trim(request.URL.Path, "/") == "" {
		request.URL.Path = cmp.Or(f.path, request.URL.Path)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	switch status := response.StatusCode; {
	case status/100 == 2:
		return refusal(answer, target.Format)
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return fmt.Errorf("status %d%s: %w", status, plainWord(answer), retryAfter(response.Header.Get("Retry-After")))
	default:
		return fmt.Errorf("%w with status %d%s", errRefused, status, plainWord(answer))
	}
}

// retryAfter reads a number of seconds, or a date.
func retryAfter(header string) service.RetryAfter {
	if date, err := http.ParseTime(header); err == nil {
		return service.RetryAfter(time.Until(date))
	}
	wait, _ := time.ParseDuration(header + "s") // none, if it is malformed
	return service.RetryAfter(wait)
}

// plainWord is an answer such as Slack's invalid_payload. A longer one may quote the URL.
func plainWord(answer []byte) string {
	if word := strings.TrimSpace(string(answer)); word != "" && len(word) <= 60 && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz_") == "" {
		return ", " + word
	}
	return ""
}

// refusal reads the answer of a chat service, which has status 200 even if it refuses.
func refusal(answer []byte, format string) error {
	var verdict struct {
		ErrCode, Code int
		ErrMsg, Msg   string
	}
	_ = json.Unmarshal(answer, &verdict)           // other receivers say what they like
	if format != "feishu" && verdict.Code < 1000 { // elsewhere, code 1 or 200 often means success
		verdict.Code = 0
	}
	code, words := cmp.Or(verdict.ErrCode, verdict.Code), cmp.Or(verdict.ErrMsg, verdict.Msg)
	switch code {
	case 0:
		return nil
	case -1, 11232: // DingTalk or WeCom is busy; Feishu limits the rate
		return fmt.Errorf("code %d: %.200s", code, words)
	case 130101, 410100, 45009: // over DingTalk's or WeCom's limit for a minute
		return fmt.Errorf("code %d: %.200s: %w", code, words, service.RetryAfter(time.Minute))
	}
	return fmt.Errorf("%w with code %d: %.200s; does alarm.format, which is %s, suit the receiver?", errRefused, code, words, cmp.Or(format, "json"))
}
