package handler

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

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

func readForm(c *gin.Context) (url.Values, error) {
	raw, err := rawQuery(c)
	form, _ := url.ParseQuery(raw) // a malformed pair is left out, and then missed
	return form, err
}

// tinyid is one of Tinyid's routes, with an envelope or in the Simple form. Its errors are HTTP 200,
// because its clients parse them.
func (api *API) tinyid(serve func(*gin.Context, biz.Request, url.Values, bool) error, envelope bool) gin.HandlerFunc {
	return api.route(func(c *gin.Context) error {
		form, err := readForm(c)
		if err == nil {
			err = serve(c, biz.Request{Code: form.Get("bizType"), Token: cmp.Or(form.Get("token"), bearer(c)), Needs: biz.Listed}, form, envelope)
		}
		// Tinyid knows a type only through its tokens.
		unlisted := errors.Is(err, service.ErrUnknownBiz) && api.cfg.Catalog.Table().Dialect == dao.DialectTinyid
		switch {
		case err == nil:
		case !envelope:
			c.String(http.StatusOK, "")
		case unlisted || errors.Is(err, service.ErrUnauthorized):
			c.JSON(http.StatusOK, tinyidEnvelope{Code: tinyidBadToken, Message: "token is error"})
		default:
			c.JSON(http.StatusOK, tinyidEnvelope{Code: tinyidFailure, Message: service.Detail(err)})
		}
		return nil
	})
}

func (api *API) nextIDs(c *gin.Context, r biz.Request, form url.Values, envelope bool) error {
	size, err := parseBetween("batchSize", cmp.Or(strings.TrimSpace(form.Get("batchSize")), "1"), 1, math.MaxInt64)
	if err != nil {
		return err
	}
	r.Count, r.Needs = min(size, maxCount), r.Needs|biz.Numeric
	shape := &api.shapes.tinyidSimple
	if envelope {
		shape = &api.shapes.tinyid
	}
	return api.issue(c, query{many: r.Count > 1}, shape, func(c *gin.Context, _ query, batch *service.Batch) error {
		err := api.drawBiz(c, r, batch)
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

func (api *API) nextSegment(c *gin.Context, r biz.Request, _ url.Values, envelope bool) error {
	r.Needs |= biz.Plain | biz.Held | biz.Unbroken
	if c.Request.Method == http.MethodHead {
		return api.drawBiz(c, r, nil)
	}
	var batch service.Batch
	if err := api.cfg.Catalog.DrawStep(c.Request.Context(), r, maxRangeCount, &batch); err != nil {
		return err
	}
	first, last := batch.Ranges[0], batch.Ranges[len(batch.Ranges)-1].Last
	s := tinyidSegment{CurrentID: first.First - 1, MaxID: last, Delta: first.Stride, Remainder: last % first.Stride}
	s.LoadingID = s.CurrentID + (s.MaxID-s.CurrentID)/5
	if envelope {
		c.JSON(http.StatusOK, tinyidEnvelope{Data: &s, Code: tinyidOK})
		return nil
	}
	var text []byte
	for _, n := range []int64{s.CurrentID, s.LoadingID, s.MaxID, s.Delta, s.Remainder} {
		text = append(strconv.AppendInt(text, n, 10), ',')
	}
	c.String(http.StatusOK, "%s", text[:len(text)-1])
	return nil
}
