package handler

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"time"
)

// leaf is one of Leaf's ID routes: one bare ID, whatever the parameters. Errors keep our statuses
// rather than Leaf's 500, so that nginx fails over.
func (api *API) leaf(draw source) endpoint {
	return func(x Exchange) error {
		q := query{count: 1, token: bearer(x)}
		if raw := x.Query(); raw != "" {
			values, _ := url.ParseQuery(raw)
			q.token = cmp.Or(values.Get("token"), q.token)
		}
		return api.issue(x, q, &api.shapes.bare, draw)
	}
}

// leafDecode answers as Leaf does: strings, the server's time zone, and 200 for bad input.
func (api *API) leafDecode(x Exchange) error {
	form, err := readForm(x)
	parts, decodeErr := api.cfg.Keeper.Layout().Decode(form.Get("snowflakeId"))
	if err = cmp.Or(err, decodeErr); err != nil {
		_ = sendOK(x, map[string]string{"errorMsg": err.Error()})
		return answered{err}
	}
	return sendOK(x, map[string]string{
		"timestamp":  fmt.Sprintf("%d(%s)", parts.UnixMS, time.UnixMilli(parts.UnixMS).Format("2006-01-02 15:04:05.000")),
		"workerId":   strconv.FormatInt(parts.Worker, 10),
		"sequenceId": strconv.FormatInt(parts.Sequence, 10),
	})
}
