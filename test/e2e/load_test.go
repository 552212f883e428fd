//go:build linux

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// load is callers that draw into the ledger until they are stopped, or their time is up.
type load struct {
	c       *cluster
	ctx     context.Context
	cancel  context.CancelFunc
	callers sync.WaitGroup

	answered, failed atomic.Int64
	failure          atomic.Pointer[error] // the first

	mu           sync.Mutex
	lastAnswer   time.Time
	longestStall time.Duration // with no caller answered
}

func (c *cluster) newLoad(limit time.Duration) *load {
	l := &load{c: c, lastAnswer: time.Now()}
	l.ctx, l.cancel = context.WithTimeout(context.Background(), limit)
	c.t.Cleanup(l.stop)
	return l
}

// load starts a gentle caller for each of two routes on each node.
func (c *cluster) load(nodes ...*node) *load {
	l := c.newLoad(5 * time.Minute)
	for _, n := range nodes {
		l.call(n.Client, order, 20, 2*time.Millisecond)
		l.call(n.Client, flakes, 20, 2*time.Millisecond)
	}
	return l
}

// call adds a caller that asks for up to most IDs at a time.
func (l *load) call(client *testbed.Client, path string, most int, pause time.Duration) {
	l.repeat(pause, func() error {
		ids, _, err := client.Draw(path, 1+rand.IntN(most))
		l.c.ledger.add(path, ids)
		return err
	})
}

// callForRanges is call for a biz's ranges.
func (l *load) callForRanges(client *testbed.Client, code string, most int, pause time.Duration) {
	l.repeat(pause, func() error {
		answer := client.Get(fmt.Sprintf("/segment/range/%s?format=text&count=%d", code, 1+rand.IntN(most)))
		if err := answer.Is(200, ""); err != nil {
			return err
		}
		for line := range strings.Lines(answer.Body) {
			var first, last, stride int64
			if _, err := fmt.Sscan(line, &first, &last, &stride); err != nil {
				return err
			}
			l.c.ledger.addRange(bizRoute(code), first, last, stride)
		}
		return nil
	})
}

func (l *load) repeat(pause time.Duration, draw func() error) {
	l.callers.Go(func() {
		for ; l.ctx.Err() == nil; time.Sleep(pause) {
			err := draw()
			if err == nil {
				l.noteAnswer()
				continue
			}
			l.failed.Add(1)
			l.failure.CompareAndSwap(nil, &err)
			time.Sleep(10 * time.Millisecond)
		}
	})
}

func (l *load) noteAnswer() {
	l.answered.Add(1)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.longestStall, l.lastAnswer = max(l.longestStall, time.Since(l.lastAnswer)), time.Now()
}

// progress waits for some more answers.
func (l *load) progress() {
	l.c.t.Helper()
	goal := l.answered.Load() + 100
	testbed.Eventually(l.c.t, "the load", func() error { return expect(l.answered.Load() >= goal, "it has stalled") })
}

func (l *load) stop() {
	l.cancel()
	l.callers.Wait()
}

// flawless stops the load, and checks that no request failed.
func (l *load) flawless() {
	l.c.t.Helper()
	l.progress()
	l.stop()
	if failure := l.failure.Load(); failure != nil {
		l.c.t.Fatalf("%d requests failed, the first with: %v", l.failed.Load(), *failure)
	}
}

// together runs n functions at the same instant.
func together(n int, do func(i int)) {
	var all sync.WaitGroup
	gate := make(chan struct{})
	for i := range n {
		all.Go(func() {
			<-gate
			do(i)
		})
	}
	close(gate)
	all.Wait()
}
