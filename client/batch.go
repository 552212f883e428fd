package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
)

const (
	maxBatch   = 100_000
	maxIDBytes = 1024 // generous, since a pattern's IDs are free text
)

// Batch fetches count IDs of a biz of any kind, from 1 to 100,000. They are strings, since those of a
// pattern or opaque biz are text. It does not use the ranges that [Client.Next] holds.
func (c *Client) Batch(ctx context.Context, biz string, count int) ([]string, error) {
	return c.Biz(biz).Batch(ctx, count)
}

// Batch is [Client.Batch] for this biz or series.
func (s *Sequence) Batch(ctx context.Context, count int) ([]string, error) {
	if err := s.key.check(); err != nil {
		return nil, err
	}
	return batch(ctx, s.client, s.client.bizRequest("get", s.key, int64(count)), count, asText)
}

// Keys gives count IDs as text, from 1 to 100,000, for a library that does not know the kind of the biz. They come from
// memory if the biz gives ranges, and otherwise from a server.
func (s *Sequence) Keys(ctx context.Context, count int) ([]string, error) {
	if _, unheld := s.client.unheld.Load(s.key.biz); unheld || count < 1 || count > maxBatch {
		return s.Batch(ctx, count)
	}
	keys := make([]string, count)
	for i := range keys {
		id, err := s.Next(ctx)
		if errors.Is(err, ErrInvalid) {
			keys, err = s.Batch(ctx, count)
			if err == nil {
				s.client.unheld.Store(s.key.biz, true)
			}
			return keys, err
		}
		if err != nil {
			return nil, err
		}
		keys[i] = strconv.FormatInt(id, 10)
	}
	return keys, nil
}

// Document is what one number is for. Both fields may be empty.
type Document struct {
	// Key makes a biz with a ledger give the same number each time, so the call is safe to repeat.
	Key string
	// Date, such as 2026-12-24, asks a pattern for a number of an earlier day.
	Date string
}

// Issue fetches the number of a document.
func (s *Sequence) Issue(ctx context.Context, d Document) (string, error) {
	if err := s.key.check(); err != nil {
		return "", err
	}
	r := s.client.bizRequest("get", s.key, 1)
	if d.Key != "" {
		r.path += "&key=" + url.QueryEscape(d.Key)
	}
	if d.Date != "" {
		r.path += "&date=" + url.QueryEscape(d.Date)
	}
	ids, err := batch(ctx, s.client, r, 1, asText)
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// Snowflakes fetches count time-ordered IDs, from 1 to 100,000.
func (c *Client) Snowflakes(ctx context.Context, count int) ([]int64, error) {
	return batch(ctx, c, snowflakeRequest(int64(count)), count, asNumber)
}

func snowflakeRequest(count int64) request {
	return request{path: fmt.Sprintf("/snowflake/get?count=%d", count), stored: true}
}

// TaggedSnowflakes is [Client.Snowflakes] for a layout with a tag field, which it fills.
func (c *Client) TaggedSnowflakes(ctx context.Context, tag int64, count int) ([]int64, error) {
	return batch(ctx, c, request{path: fmt.Sprintf("/snowflake/get?count=%d&tag=%d", count, tag), stored: true}, count, asNumber)
}

// UUIDs fetches count UUIDs, from 1 to 100,000. The version is 7 for time-ordered ones, or 4 for random ones.
func (c *Client) UUIDs(ctx context.Context, version, count int) ([]string, error) {
	return batch(ctx, c, request{path: fmt.Sprintf("/uuid/get?count=%d&version=%d", count, version)}, count, asText)
}

// ObjectIDs fetches count MongoDB ObjectIds in hexadecimal, from 1 to 100,000.
func (c *Client) ObjectIDs(ctx context.Context, count int) ([]string, error) {
	return batch(ctx, c, request{path: fmt.Sprintf("/objectid/get?count=%d", count)}, count, asText)
}

func batch[ID any](ctx context.Context, c *Client, r request, count int, convert func(string) (ID, error)) ([]ID, error) {
	if count < 1 || count > maxBatch {
		return nil, invalid("count is %d, and must be 1 to %d", count, maxBatch)
	}
	var ids []ID
	r.limit = int64(count) * maxIDBytes
	r.parse = func(_ http.Header, body []byte) (_ string, err error) {
		ids, err = parseIDs(body, count, convert)
		return "", err
	}
	if err := c.call(ctx, r); err != nil {
		return nil, err
	}
	return ids, nil
}

func parseIDs[ID any](body []byte, count int, convert func(string) (ID, error)) (ids []ID, err error) {
	var answer struct {
		IDs []string `json:"ids"`
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, err
	}
	if len(answer.IDs) != count {
		return nil, fmt.Errorf("%d IDs instead of %d", len(answer.IDs), count)
	}
	ids = make([]ID, count)
	for i, text := range answer.IDs {
		ids[i], err = convert(text)
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// call makes rounds until one is answered, patience runs out, or the context or the client ends.
func (c *Client) call(ctx context.Context, r request) error {
	if c.life.Err() != nil {
		return ErrClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	err := c.pool.round(ctx, r)
	for failures := 1; failures < patience; failures++ {
		if wait := problemOf(err).retryAfter; errors.Is(err, ErrRateLimited) && wait <= c.pool.timeout {
			err = sleep(ctx, wait)
		} else if errors.Is(err, ErrUnavailable) {
			err = backOff(ctx, failures)
		} else {
			break
		}
		if err == nil {
			err = c.pool.round(ctx, r)
		}
	}
	if err != nil && c.life.Err() != nil {
		return ErrClosed
	}
	return err
}

func asNumber(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }

func asText(text string) (string, error) {
	if text == "" {
		return "", errors.New("an empty ID")
	}
	return text, nil
}
