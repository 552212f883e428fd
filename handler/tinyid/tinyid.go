// Package tinyid serves Tinyid's routes, so that its clients need only change their address. Errors
// are HTTP 200, because those clients parse them.
package tinyid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/handler/issue"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// Tinyid's codes.
const (
	codeOK       = 200
	codeBadToken = 5
	codeFailure  = 6
)

type envelope struct {
	Data    *segment `json:"data"`
	Code    int      `json:"code"`
	Message string   `json:"message"`
}

// segment is the numbers in (CurrentID, MaxID] that leave Remainder when divided by Delta.
type segment struct {
	CurrentID int64 `json:"currentId"`
	LoadingID int64 `json:"loadingId"` // where the client fetches the next
	MaxID     int64 `json:"maxId"`
	Delta     int64 `json:"delta"`
	Remainder int64 `json:"remainder"`
}

// routes are Tinyid's two routes in one of their forms: with an envelope, or Simple.
type routes struct {
	issuer    *issue.Issuer
	enveloped bool
	list      *issue.Shape
}

// Add adds the routes.
func Add(r transport.Router, issuer *issue.Issuer) {
	for suffix, t := range map[string]routes{
		"":       {issuer, true, issue.JSON(`{"data":[`, ",", `],"code":200,"message":""}`)},
		"Simple": {issuer, false, issue.Text(",", "")},
	} {
		r.Handle(transport.Draw, "/tinyid/id/nextId"+suffix, t.endpoint(t.nextIDs))
		r.Handle(transport.Draw, "/tinyid/id/nextSegmentId"+suffix, t.endpoint(t.nextSegment))
	}
}

func (t routes) endpoint(serve func(transport.Exchange, biz.Request, url.Values) error) transport.Endpoint {
	return func(x transport.Exchange) error {
		form, err := transport.Form(x)
		if err == nil {
			err = serve(x, biz.Request{Code: form.Get("bizType"), Token: cmp.Or(form.Get("token"), transport.Bearer(x)), Needs: biz.Listed}, form)
		}
		// Tinyid knows a type only through its tokens.
		unlisted := errors.Is(err, service.ErrUnknownBiz) && t.issuer.Catalog.Table().Dialect == dao.DialectTinyid
		switch {
		case err == nil || errors.Is(err, service.ErrRateLimited): // Tinyid's client takes any other status for a failure
			return err
		case !t.enveloped:
			sendText(x, nil)
		case unlisted || errors.Is(err, service.ErrUnauthorized):
			_ = transport.SendJSON(x, envelope{Code: codeBadToken, Message: "token is error"})
		default:
			_ = transport.SendJSON(x, envelope{Code: codeFailure, Message: service.Detail(err)})
		}
		return transport.Answered(err)
	}
}

func (t routes) nextIDs(x transport.Exchange, r biz.Request, form url.Values) error {
	size, err := transport.ParseBetween("batchSize", cmp.Or(strings.TrimSpace(form.Get("batchSize")), "1"), 1, math.MaxInt64)
	if err != nil {
		return err
	}
	r.Count, r.Needs = min(size, issue.MaxCount), r.Needs|biz.Numeric
	return t.issuer.Send(x, t.list, r.Count > 1, func(batch *service.Batch) error {
		err := t.issuer.Biz(r, batch)
		if err == nil && batch != nil && batch.Format != nil { // a JSON number has no leading zeros
			numbers := service.Batch{}
			for n := range batch.Numbers() {
				id := batch.Number(n)
				numbers.Add(dao.Range{First: id, Last: id, Stride: 1})
			}
			*batch = numbers
		}
		return err
	})
}

func (t routes) nextSegment(x transport.Exchange, r biz.Request, _ url.Values) error {
	r.Needs |= biz.Plain | biz.Held | biz.Unbroken
	if x.Method() == http.MethodHead {
		return t.issuer.Biz(r, nil)
	}
	var batch service.Batch
	if err := t.issuer.Catalog.DrawStep(context.Background(), r, issue.MaxRangeCount, &batch); err != nil {
		return err
	}
	first, last := batch.Ranges[0], batch.Ranges[len(batch.Ranges)-1].Last
	s := segment{CurrentID: first.First - 1, MaxID: last, Delta: first.Stride, Remainder: last % first.Stride}
	s.LoadingID = s.CurrentID + (s.MaxID-s.CurrentID)/5
	if t.enveloped {
		return transport.SendJSON(x, envelope{Data: &s, Code: codeOK})
	}
	sendText(x, fmt.Appendf(nil, "%d,%d,%d,%d,%d", s.CurrentID, s.LoadingID, s.MaxID, s.Delta, s.Remainder))
	return nil
}

func sendText(x transport.Exchange, text []byte) {
	x.SetHeader("Content-Type", []string{issue.TextType})
	x.Send(http.StatusOK, text)
}
