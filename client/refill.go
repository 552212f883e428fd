package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"
)

const maxRangeBytes = 128 // at worst, each number is a range of its own

// landing is the next news from a flight: numbers in the buffer, or an error.
type landing struct {
	done chan struct{}
	err  error
}

// launch starts a flight, unless one is under way. It needs c.mu.
func (c *Client) launch(b *buffer) {
	if b.landing != nil || c.life.Err() != nil {
		return
	}
	b.landing = &landing{done: make(chan struct{})}
	f := &flight{client: c, buffer: b, wanted: b.pace.size(), worked: b.worked}
	f.wait = b.quietUntil - c.now()
	c.spawn(f.fly)
}

// spawn starts a goroutine that Close waits for.
func (c *Client) spawn(work func()) {
	c.flights.Add(1)
	go func() {
		defer c.flights.Done()
		work()
	}()
}

// flight is one fetch for a buffer, in as many requests as that takes.
type flight struct {
	client *Client
	buffer *buffer
	wanted int64 // still to fetch
	worked bool
	wait   time.Duration // that a server has asked for
}

// fly goes on through an outage, so that the numbers are there before callers need them.
func (f *flight) fly() {
	for failures := 0; ; {
		if f.wait > 0 {
			_ = sleep(f.client.life, f.wait) // after Close, the round fails at once
		}
		sent := f.client.now()
		got, err := f.fetch()
		failures++
		if err == nil {
			failures, f.worked = 0, true
		}
		// A biz that has never worked may not exist, so it is not worth an endless flight. Nor are IDs that soon age.
		endless := f.worked && f.buffer.key.kind == ofBiz
		again := (err == nil && f.wanted > 0) || (errors.Is(err, ErrUnavailable) && (failures < patience || endless))
		f.wait = 0
		if errors.Is(err, ErrRateLimited) {
			f.wait, f.wanted = problemOf(err).retryAfter, max(min(f.wanted, maxSize)/2, 1)
			again = failures < patience && f.wait <= f.client.pool.timeout
		}
		if !f.land(got, sent, err, again, failures) {
			return
		}
		// A node that has lost its database may still hold enough for a smaller request.
		if problemOf(err).Code == "store_unavailable" {
			f.wanted = max(min(f.wanted, maxSize)/2, min(f.wanted, firstSize))
		}
		if failures > 0 && f.wait == 0 {
			_ = backOff(f.client.life, failures) // after Close, the next round fails at once
		}
	}
}

// land tells the callers that wait, unless the flight's patience lasts. It reports whether the flight goes on.
func (f *flight) land(got answer, sent time.Duration, err error, again bool, failures int) bool {
	c, b := f.client, f.buffer
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		err, again = ErrClosed, false
	}
	if f.wait > 0 {
		b.quietUntil, b.limited = c.now()+f.wait, err
	}
	if outdates(err) || (err == nil && differ(b.epoch, got.epoch)) {
		b.drop()
	}
	b.late = b.late || (err != nil && b.key.kind != ofSnowflakes)
	if err != nil && again && failures < patience && (b.left == 0 || !b.pace.ages) {
		return true
	}
	if err == nil {
		b.pace.count(b.endPortion(), c.now(), c.cover)
		b.pace.most, b.pace.ages, b.pace.life = got.most, got.ages, got.life
		b.add(got, sent)
		b.epoch, b.checked = cmp.Or(got.epoch, b.epoch), sent
	}
	if !b.worked && !again && f.wait == 0 {
		c.forget(b) // or wrong codes would fill the memory
	}
	b.landing.err = err
	close(b.landing.done)
	b.landing = nil
	again = again && !b.forgotten && len(b.spans) < maxSpans
	if again {
		b.landing = &landing{done: make(chan struct{})}
	}
	return again
}

// answer is what one request brought.
type answer struct {
	spans []span
	ages  bool
	life  time.Duration
	epoch string
	most  int64 // that one fetch should take
}

// fetch makes a round, and further ones for as long as asking for fewer may help.
func (f *flight) fetch() (answer, error) {
	for {
		var got answer
		count := min(f.wanted, maxSize)
		err := f.client.pool.round(f.client.life, f.request(count, &got))
		refusal := problemOf(err)
		switch {
		case err == nil:
			got.most = min(got.most, f.buffer.maxCount)
			f.wanted = min(f.wanted, got.most) - count
			return got, nil
		case !refusal.refusal():
			return got, err
		case refusal.maxCount > 0 && refusal.maxCount < count:
			f.wanted, f.buffer.maxCount = refusal.maxCount, refusal.maxCount
		case errors.Is(refusal, ErrExhausted) && count > 1:
			f.wanted = count / 2
		default:
			return got, err
		}
	}
}

func (f *flight) request(count int64, got *answer) request {
	r := f.client.bizRequest("range", f.buffer.key, count)
	r.parse = func(header http.Header, body []byte) (store string, err error) {
		*got, store, err = parseRanges(body, count)
		got.epoch = header.Get("Idmint-Epoch")
		if room, err := strconv.ParseInt(header.Get("Idmint-Room"), 10, 64); err == nil {
			got.most = max(room/roomShare, firstSize)
		}
		return store, err
	}
	if f.buffer.key.kind == ofSnowflakes {
		r = snowflakeRequest(count)
		r.parse = func(_ http.Header, body []byte) (string, error) {
			ids, err := parseIDs(body, int(count), asNumber)
			*got = answer{ages: true, life: f.client.snowflakeAge, most: maxSnowflakes}
			for _, id := range ids {
				got.spans = append(got.spans, span{first: id, stride: 1, count: 1})
			}
			return "", err
		}
	}
	r.limit = count * maxRangeBytes
	return r
}

// parseRanges reads exactly count numbers.
func parseRanges(body []byte, count int64) (got answer, store string, err error) {
	var view struct {
		Ranges []struct {
			First  int64 `json:"first,string"`
			Last   int64 `json:"last,string"`
			Stride int64 `json:"stride"`
		} `json:"ranges"`
		Store  string  `json:"store"`
		LifeMS *uint32 `json:"life_ms"`
	}
	if err := json.Unmarshal(body, &view); err != nil {
		return got, "", err
	}
	total := int64(0)
	for _, r := range view.Ranges {
		if r.First < 1 || r.Last < r.First || r.Stride < 1 || (r.Last-r.First)%r.Stride != 0 {
			return got, "", fmt.Errorf("a range from %d to %d by %d", r.First, r.Last, r.Stride)
		}
		s := span{first: r.First, stride: r.Stride, count: (r.Last-r.First)/r.Stride + 1}
		if s.count > count-total {
			return got, "", fmt.Errorf("more than %d numbers", count)
		}
		got.spans, total = append(got.spans, s), total+s.count
	}
	if total != count {
		return got, "", fmt.Errorf("%d numbers instead of %d", total, count)
	}
	got.most = math.MaxInt64
	if view.LifeMS != nil {
		got.ages, got.life = true, time.Duration(*view.LifeMS)*time.Millisecond
	}
	return got, view.Store, nil
}
