package client

import (
	"errors"
	"net/http"
	"time"
)

// This file asks a node whether the ranges that the client holds are still good.

const (
	checkEvery = 4 * time.Second
	// staleAfter is when a caller waits for a check, rather than have it made in the background.
	staleAfter = 9 * time.Second
	// portionLasts is how long callers take numbers without coming by the buffer, which adds to both.
	portionLasts = time.Second
)

// watch sees to it that the open portion ends soon, so that callers read no clock. It needs c.mu.
func (c *Client) watch(b *buffer) {
	if b.watched {
		return
	}
	b.watched = true
	time.AfterFunc(portionLasts, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		b.watched = false
		b.pace.count(b.endPortion(), c.now(), c.cover)
	})
}

// checkIfDue returns the check that a caller should wait for, if any. It needs c.mu.
func (c *Client) checkIfDue(b *buffer) *landing {
	age := c.now() - b.checked
	if b.left == 0 || b.key.kind == ofSnowflakes || age < checkEvery {
		return nil
	}
	if b.checking == nil {
		b.checking = &landing{done: make(chan struct{})}
		epoch := b.epoch
		c.spawn(func() { c.check(b, epoch) })
	}
	if age < staleAfter {
		return nil
	}
	return b.checking
}

// check drops the ranges of an epoch that has ended. With no node in reach, they stay.
func (c *Client) check(b *buffer, held string) {
	var epoch string
	r := c.bizRequest("range", b.key, 1)
	r.head, r.stored = true, false
	r.parse = func(header http.Header, _ []byte) (string, error) {
		epoch = header.Get("Idmint-Epoch")
		return "", nil
	}
	err := c.pool.round(c.life, r)
	if problem := problemOf(err); errors.Is(err, ErrExhausted) {
		epoch, err = problem.epoch, nil
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if outdates(err) || (err == nil && b.epoch == held && differ(held, epoch)) {
		b.drop()
	}
	close(b.checking.done)
	b.checked, b.checking = c.now(), nil
}

// differ is false for a node that is too old to give an epoch.
func differ(a, b string) bool { return a != b && a != "" && b != "" }

// outdates is true of the refusals that hold for the ranges in memory too.
func outdates(err error) bool {
	for _, kind := range []error{ErrHalted, ErrUnknownBiz, ErrUnauthorized, ErrInvalid} {
		if errors.Is(err, kind) && !errors.Is(err, ErrUnavailable) {
			return true
		}
	}
	return false
}

// DropRanges forgets the numbers that the client holds. Call it before a checkpoint or a snapshot of the process, or every
// copy would issue them.
func (c *Client) DropRanges() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.snapshot.Store(new(map[string]*buffer))
	for _, b := range c.buffers {
		c.forget(b)
	}
}
