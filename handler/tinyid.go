package handler

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// Tinyid's codes.
const (
	tinyidOK       = 200
	tinyidBadToken = 5
	tinyidFailure  = 6
)

type tinyidEnvelope struct {
	Data    *tinyidSegment `json:"data"`
	Code    int            `json:"code"`
	Message string         `json:"message"`
}

// tinyidSegment is the numbers in (CurrentID, MaxID] that leave Remainder when divided by Delta.
type tinyidSegment struct {
	CurrentID int64 `json:"currentId"`
	LoadingID int64 `json:"loadingId"` // where the client fetches the next
	MaxID     int64 `json:"maxId"`
	Delta     int64 `json:"delta"`
	Remainder int64 `json:"remainder"`
}

func readForm(x Exchange) (url.Values, error) {
	raw, err := rawQuery(x)
	form, _ := url.ParseQuery(raw) // a malformed pair is left out, and then missed
	return form, err
}

// tinyid is one of Tinyid's routes, with an envelope or in the Simple form. Its errors are HTTP 200,
// because its clients parse them.
func (api *API) tinyid(serve func(Exchange, biz.Request, url.Values, bool) error, envelope bool) endpoint {
	return func(x Exchange) error {
		form, err := readForm(x)
		if err == nil {
			err = serve(x, biz.Request{Code: form.Get("bizType"), Token: cmp.Or(form.Get("token"), bearer(x)), Needs: biz.Listed}, form, envelope)
		}
		// Tinyid knows a type only through its tokens.
		unlisted := errors.Is(err, service.ErrUnknownBiz) && api.cfg.Catalog.Table().Dialect == dao.DialectTinyid
		switch {
		case err == nil:
			return nil
		case !envelope:
			api.sendText(x, nil)
		case unlisted || errors.Is(err, service.ErrUnauthorized):
			_ = sendOK(x, tinyidEnvelope{Code: tinyidBadToken, Message: "token is error"})
		default:
			_ = sendOK(x, tinyidEnvelope{Code: tinyidFailure, Message: service.Detail(err)})
		}
		return answered{err}
	}
}

func (api *API) nextIDs(x Exchange, r biz.Request, form url.Values, envelope bool) error {
	size, err := parseBetween("batchSize", cmp.Or(strings.TrimSpace(form.Get("batchSize")), "1"), 1, math.MaxInt64)
	if err != nil {
		return err
	}
	r.Count, r.Needs = min(size, maxCount), r.Needs|biz.Numeric
	shape := &api.shapes.tinyidSimple
	if envelope {
		shape = &api.shapes.tinyid
	}
	return api.issue(x, query{many: r.Count > 1}, shape, func(_ Exchange, _ query, batch *service.Batch) error {
		err := api.drawBiz(r, batch)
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

func (api *API) nextSegment(x Exchange, r biz.Request, _ url.Values, envelope bool) error {
	r.Needs |= biz.Plain | biz.Held | biz.Unbroken
	if x.Method() == http.MethodHead {
		return api.drawBiz(r, nil)
	}
	var batch service.Batch
	if err := api.cfg.Catalog.DrawStep(patiently(), r, maxRangeCount, &batch); err != nil {
		return err
	}
	first, last := batch.Ranges[0], batch.Ranges[len(batch.Ranges)-1].Last
	s := tinyidSegment{CurrentID: first.First - 1, MaxID: last, Delta: first.Stride, Remainder: last % first.Stride}
	s.LoadingID = s.CurrentID + (s.MaxID-s.CurrentID)/5
	if envelope {
		return sendOK(x, tinyidEnvelope{Data: &s, Code: tinyidOK})
	}
	var text []byte
	for _, n := range []int64{s.CurrentID, s.LoadingID, s.MaxID, s.Delta, s.Remainder} {
		text = append(strconv.AppendInt(text, n, 10), ',')
	}
	api.sendText(x, text[:len(text)-1])
	return nil
}

func (api *API) sendText(x Exchange, text []byte) {
	x.SetHeader("Content-Type", api.shapes.text.contentType)
	x.Send(http.StatusOK, text)
}
