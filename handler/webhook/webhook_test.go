package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/test/check"
)

// receiver is a mock in virtual time. answer gives a status and a body, or 0 for no connection.
type receiver struct {
	answer func(post int) (int, string)

	mu     sync.Mutex
	bodies []string
	times  []time.Time
}

func (r *receiver) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	body, _ := io.ReadAll(request.Body)
	r.bodies, r.times = append(r.bodies, string(body)), append(r.times, time.Now())
	status, text := r.answer(len(r.bodies))
	if status == 0 {
		return nil, errors.New("connection refused")
	}
	return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {"90"}}, Body: io.NopCloser(strings.NewReader(text))}, nil
}

// sender starts one of some nodes, with a board of its own.
func (r *receiver) sender(ctx context.Context, format string, index, count int, log *zap.Logger) (*Sender, *alarm.Board) {
	s := New(Target{"http://robot.example/hunter2", format}, log)
	s.client.Transport = r
	board := alarm.NewBoard(fmt.Sprint("node", index), zap.NewNop(), time.Now, s.Notify)
	go s.Run(ctx, Node{Active: board.Active, Place: func() (int, int) { return index, count }, Now: func() int64 { return time.Now().UnixMilli() }})
	return s, board
}

// send makes one post.
func (s *Sender) send(ctx context.Context, alarms ...alarm.Alarm) {
	var letters []letter
	for _, a := range alarms {
		letters = append(letters, letter{Alarm: a})
	}
	_ = s.deliver(ctx, Node{Active: func() []alarm.Alarm { return nil }}, letters)
}

var errProblem = errors.New("a problem")

func TestTryLaterIsRetriedWhileTheAlarmIsOn(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		body   string
		pause  time.Duration
	}{
		"slack": {429, "rate_limited", 90 * time.Second}, "wecom": {200, `{"errcode":-1}`, 0}, "feishu": {200, `{"code":11232}`, 0},
		"dingtalk": {200, `{"errcode":130101}`, time.Minute}, "json": {0, "", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := &receiver{answer: func(post int) (int, string) {
				if post <= 10 {
					return c.status, c.body
				}
				return 200, ""
			}}
			core, logs := observer.New(zap.InfoLevel)
			s, board := r.sender(t.Context(), name, 0, 1, zap.New(core))
			board.Set(alarm.DatabaseDown, "", errProblem)
			time.Sleep(time.Hour)
			synctest.Wait()
			check.Is(t, "the posts to "+name, len(r.bodies), 11)
			check.Is(t, "the alarms lost", s.Lost.Load(), 0)
			check.Is(t, "whether it waited as asked", r.times[1].Sub(r.times[0]) >= c.pause, true)
			check.Is(t, "whether the log has the URL", strings.Contains(fmt.Sprint(logs.All()), "hunter2"), false)
		})
	}
}

func TestAnAlarmThatHasEndedIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &receiver{answer: func(int) (int, string) { return 0, "" }}
		s, board := r.sender(t.Context(), "json", 0, 1, zap.NewNop())
		board.Set(alarm.DatabaseDown, "", errProblem)
		board.Set(alarm.DatabaseDown, "", nil)
		time.Sleep(time.Hour)
		synctest.Wait()
		check.Is(t, "the posts", len(r.bodies), 2*attempts)
		check.Is(t, "the alarms lost", s.Lost.Load(), 2)
		check.Has(t, r.bodies[attempts], `"resolved":true`)
	})
}

func TestAClusterKeepsUnderTwentyMessagesAMinute(t *testing.T) {
	for _, nodes := range []int{1, 3, 30} {
		synctest.Test(t, func(t *testing.T) {
			r := &receiver{answer: func(int) (int, string) { return 200, `{"errcode":0}` }}
			var boards []*alarm.Board
			for i := range nodes {
				_, board := r.sender(t.Context(), "dingtalk", i, nodes, zap.NewNop())
				boards = append(boards, board)
			}
			for second := range 300 {
				for _, board := range boards {
					board.Set(alarm.CoverShort, fmt.Sprint(second%50), map[bool]error{true: errProblem}[second/50%2 == 0])
					if second == 200 {
						board.Set(alarm.DatabaseDown, "", errProblem)
					}
				}
				time.Sleep(time.Second)
			}
			synctest.Wait()
			for i := 20; i < len(r.times); i++ {
				check.Is(t, "whether 21 posts came in a minute", r.times[i].Sub(r.times[i-20]) <= time.Minute, false)
			}
			check.Is(t, "whether it kept posting", len(r.times) > 70, true)
			check.Has(t, strings.Join(r.bodies, ""), `"content":"idmint ALARM on node0: database_down`)
		})
	}
}

func TestAFullQueueKeepsWhatIsUrgent(t *testing.T) {
	s := New(Target{URL: "http://robot.example"}, zap.NewNop())
	for i := range outboxSize {
		s.Notify(alarm.Alarm{Kind: alarm.CoverShort, Biz: fmt.Sprint(i)})
	}
	s.Notify(alarm.Alarm{Kind: alarm.DatabaseDown})
	check.Is(t, "the alarms lost", s.Lost.Load(), 1)
	check.Is(t, "the first to go", s.outbox.take(false)[0].Kind, alarm.DatabaseDown)
}
