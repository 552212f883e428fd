package handler

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/idmint/idmint/handler/issue"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// rangesView is the answer of the range route. The store's identity lets an application tell apart
// two deployments, whose ranges would overlap.
type rangesView struct {
	Ranges []issue.RangeView `json:"ranges"`
	Store  string            `json:"store"`
	LifeMS *int64            `json:"life_ms,omitempty"`
}

// segmentRange hands out ranges for an application to hold.
func (api *API) segmentRange(x transport.Exchange) error {
	q, err := readQuery(x, issue.MaxRangeCount)
	if err != nil {
		return err
	}
	r, err := q.request(x.Param())
	if err != nil {
		return err
	}
	r.Needs = biz.Plain | biz.Held
	if err := api.describeRanges(x, r); err != nil {
		return err
	}
	if x.Method() == http.MethodHead {
		return api.issuer.Biz(r, nil)
	}
	var batch service.Batch
	if err := api.issuer.Biz(r, &batch); err != nil {
		return err
	}
	view := rangesView{Store: api.cfg.Guard.Deployment()}
	if batch.Ages {
		view.LifeMS = new(batch.Life.Milliseconds())
	}
	if room, known := api.cfg.Catalog.Room(r.Code, batch.Ranges[len(batch.Ranges)-1]); known {
		x.SetHeader("Idmint-Room", []string{strconv.FormatInt(room, 10)})
	}
	for _, r := range batch.Ranges {
		if last := len(view.Ranges) - 1; last >= 0 && view.Ranges[last].Last == r.First-r.Stride {
			view.Ranges[last].Last = r.Last
		} else {
			view.Ranges = append(view.Ranges, issue.RangeView(r))
		}
	}
	if q.lines {
		view.sendLines(x)
		return nil
	}
	return transport.SendJSON(x, view)
}

// describeRanges tells a client whether the ranges that it holds are still good (rule V11). It comes before a draw,
// so that a change meanwhile makes new ranges look outdated, and never the reverse.
func (api *API) describeRanges(x transport.Exchange, r biz.Request) error {
	row, err := api.cfg.Catalog.Definition(context.Background(), r)
	if store := api.cfg.Guard.Deployment(); store != "" {
		x.SetHeader("Idmint-Store", []string{store})
	}
	if err == nil {
		x.SetHeader("Idmint-Epoch", []string{fmt.Sprintf("%x-%x", row.DropGeneration, row.Ceiling)})
	}
	if errors.Is(err, service.ErrStoreUnavailable) {
		return err
	}
	return nil // the draw refuses it too, and counts that
}

// sendLines is for a client with no JSON parser.
func (v rangesView) sendLines(x transport.Exchange) {
	x.SetHeader("Content-Type", []string{issue.TextType})
	if v.LifeMS != nil {
		x.SetHeader("Idmint-Life-Ms", []string{strconv.FormatInt(*v.LifeMS, 10)})
	}
	var body []byte
	for _, r := range v.Ranges {
		body = fmt.Appendf(body, "%d %d %d\n", r.First, r.Last, r.Stride)
	}
	x.Send(http.StatusOK, body)
}
