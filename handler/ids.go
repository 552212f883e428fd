package handler

import (
	"cmp"
	"strings"
	"time"

	"github.com/idmint/idmint/handler/issue"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/format/uuid"
)

// source draws what a query asks for. For HEAD it gets no batch, and only says whether it would refuse.
type source func(x transport.Exchange, q query, batch *service.Batch) error

func (api *API) fromBiz(x transport.Exchange, q query, batch *service.Batch) error {
	q.headerKey = keyInHeader(x.Header("Idempotency-Key"))
	r, err := q.request(x.Param())
	if err != nil {
		return err
	}
	return api.issuer.Biz(r, batch)
}

func (api *API) fromSnowflake(_ transport.Exchange, q query, batch *service.Batch) error {
	if err := q.forNoBiz(); err != nil {
		return err
	}
	return api.issuer.Snowflakes(q.count, q.tag, batch)
}

func (api *API) fromUUIDs(_ transport.Exchange, q query, batch *service.Batch) error {
	random, versionErr := transport.ParseEither("version", q.version, "7", "4")
	compact, hyphensErr := transport.ParseEither("hyphens", q.hyphens, "true", "false")
	if err := cmp.Or(versionErr, hyphensErr); err != nil {
		return err
	}
	return api.drawUUIDs(uuid.Style{Random: random, Compact: compact}, q, batch)
}

func (api *API) fromULIDs(_ transport.Exchange, q query, batch *service.Batch) error {
	return api.drawUUIDs(uuid.ULID{}, q, batch)
}

func (api *API) fromTypeIDs(_ transport.Exchange, q query, batch *service.Batch) error {
	format, err := uuid.NewTypeID(q.prefix)
	if err != nil {
		return err
	}
	return api.drawUUIDs(format, q, batch)
}

func (api *API) drawUUIDs(format service.Format, q query, batch *service.Batch) error {
	if err := q.forNoBiz(); err != nil || batch == nil {
		return err
	}
	api.cfg.UUIDs.Draw(format, q.count, batch)
	api.issuer.Metrics.UUIDs.Add(q.count)
	return nil
}

func (api *API) fromObjectIDs(_ transport.Exchange, q query, batch *service.Batch) error {
	if err := q.forNoBiz(); err != nil || batch == nil {
		return err
	}
	api.cfg.ObjectIDs.Draw(q.count, batch)
	api.issuer.Metrics.ObjectIDs.Add(q.count)
	return nil
}

func (api *API) snowflakeFirst(x transport.Exchange) error {
	q, err := readQuery(x, 1)
	if err != nil {
		return err
	}
	at, err := time.Parse(time.RFC3339, strings.ReplaceAll(q.time, " ", "+")) // a + that was not escaped arrives as a space
	if err != nil {
		return service.Invalid("time must have a zone, as in 2026-12-24T00:00:00Z or 2026-12-24T00:00:00+08:00, not %.40q", q.time)
	}
	id, err := api.cfg.Keeper.Layout().First(at.UnixMilli())
	if err != nil {
		return err
	}
	return transport.SendJSON(x, struct {
		ID int64 `json:"id,string"`
	}{id})
}

func (api *API) snowflakeDecode(x transport.Exchange) error {
	parts, err := api.cfg.Keeper.Layout().Decode(x.Param())
	if err != nil {
		return err
	}
	return transport.SendJSON(x, parts)
}

// ids is an ID route.
func (api *API) ids(draw source) transport.Endpoint {
	one, many, lines := issue.JSON(`{"id":"`, "", `"}`), issue.JSON(`{"ids":["`, `","`, `"]}`), issue.Text("\n", "\n")
	return func(x transport.Exchange) error {
		q, err := readQuery(x, issue.MaxCount)
		if err != nil {
			return err
		}
		shape := one
		if q.text {
			shape = lines
		} else if q.many {
			shape = many
		}
		return api.issuer.Send(x, shape, q.many, func(batch *service.Batch) error { return draw(x, q, batch) })
	}
}

func readQuery(x transport.Exchange, most int64) (query, error) {
	raw, err := transport.RawQuery(x)
	if err != nil {
		return query{}, err
	}
	q, err := parseQuery(raw, x.Header("Accept"), most)
	q.token = cmp.Or(q.token, transport.Bearer(x))
	return q, err
}
