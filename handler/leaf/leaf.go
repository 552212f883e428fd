// Package leaf serves Leaf's routes, so that its callers need only change their address.
package leaf

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/idmint/idmint/handler/issue"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/snowflake"
)

// Add adds the routes of the generators that are on. An ID route gives one bare ID, whatever the
// parameters. Errors keep our statuses rather than Leaf's 500, so that nginx fails over.
func Add(r transport.Router, issuer *issue.Issuer) {
	bare := issue.Text("", "")
	if issuer.Catalog != nil {
		r.Handle(transport.Every, "/api/segment/get/:biz", func(x transport.Exchange) error {
			request := biz.Request{Code: x.Param(), Count: 1, Token: token(x)}
			return issuer.Send(x, bare, false, func(batch *service.Batch) error { return issuer.Biz(request, batch) })
		})
	}
	if issuer.Keeper != nil {
		r.Handle(transport.Every, "/api/snowflake/get/:key", func(x transport.Exchange) error {
			return issuer.Send(x, bare, false, func(batch *service.Batch) error { return issuer.Snowflakes(1, issue.NoTag, batch) })
		})
		r.Handle(transport.Every, "/decodeSnowflakeId", func(x transport.Exchange) error { return decode(x, issuer.Keeper.Layout()) })
	}
}

func token(x transport.Exchange) string {
	if x.Query() == "" { // which saves an allocation
		return transport.Bearer(x)
	}
	values, _ := url.ParseQuery(x.Query())
	return cmp.Or(values.Get("token"), transport.Bearer(x))
}

// decode answers as Leaf does: strings, the server's time zone, and 200 for bad input.
func decode(x transport.Exchange, layout snowflake.Layout) error {
	form, err := transport.Form(x)
	parts, decodeErr := layout.Decode(form.Get("snowflakeId"))
	if err := cmp.Or(err, decodeErr); err != nil {
		_ = transport.SendJSON(x, map[string]string{"errorMsg": err.Error()})
		return transport.Answered(err)
	}
	return transport.SendJSON(x, map[string]string{
		"timestamp":  fmt.Sprintf("%d(%s)", parts.UnixMS, time.UnixMilli(parts.UnixMS).Format("2006-01-02 15:04:05.000")),
		"workerId":   strconv.FormatInt(parts.Worker, 10),
		"sequenceId": strconv.FormatInt(parts.Sequence, 10),
	})
}
