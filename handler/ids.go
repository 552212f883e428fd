package handler

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/service"
)

func (api *API) segmentGet(c *gin.Context) error {
	ctx, code := c.Request.Context(), c.Param("biz")
	return api.issue(c, func(q query, batch *service.Batch) error {
		if batch == nil {
			return api.cfg.Catalog.Check(ctx, code)
		}
		return api.cfg.Catalog.Draw(ctx, code, q.count, batch)
	})
}

func (api *API) snowflakeGet(c *gin.Context) error {
	keeper := api.cfg.Keeper
	return api.issue(c, func(q query, batch *service.Batch) error {
		if batch != nil {
			return keeper.Draw(c.Request.Context(), q.count, q.tag, batch)
		}
		if err := keeper.Check(q.count, q.tag); err != nil {
			return err
		}
		if status := keeper.Status(); !status.Serving {
			return status.Problem
		}
		return nil
	})
}

func (api *API) uuidGet(c *gin.Context) error {
	return api.issue(c, func(q query, batch *service.Batch) error {
		if batch != nil {
			q.uuid.Draw(q.count, batch)
		}
		return nil
	})
}

func (api *API) objectIDGet(c *gin.Context) error {
	return api.issue(c, func(q query, batch *service.Batch) error {
		if batch != nil {
			api.cfg.ObjectIDs.Draw(q.count, batch)
		}
		return nil
	})
}

func (api *API) snowflakeDecode(c *gin.Context) error {
	parts, err := api.cfg.Keeper.Layout().Decode(c.Param("id"))
	if err == nil {
		c.JSON(http.StatusOK, parts)
	}
	return err
}

// issue answers an ID route. For HEAD, draw gets no batch, and only says whether it would refuse.
func (api *API) issue(c *gin.Context, draw func(query, *service.Batch) error) error {
	q, err := readQuery(c)
	if err != nil {
		return err
	}
	header, shape := c.Writer.Header(), api.shapes.of(q)
	header["Content-Type"] = shape.contentType
	if c.Request.Method == http.MethodHead {
		return draw(q, nil)
	}
	s := api.scratch.Get().(*scratch)
	defer api.scratch.Put(s)
	s.batch.Reset()
	if err := draw(q, &s.batch); err != nil {
		return err
	}
	if !q.many {
		s.encode(c.Writer, shape)
		return nil
	}
	// Without a length, a list that was cut off could end in half an ID, which is another ID.
	header.Set("Content-Length", strconv.FormatInt(s.length(shape), 10))
	gather(c.Request, &s.gathered, func() {
		s.encode(c.Writer, shape)
		c.Writer.Flush()
	})
	return nil
}

// readQuery takes parameters from the URL, and from a form in the body of a POST.
func readQuery(c *gin.Context) (query, error) {
	r := c.Request
	raw := r.URL.RawQuery
	if r.Method == http.MethodPost && r.ContentLength != 0 {
		body, err := readBody(c, maxFormBytes)
		if err != nil {
			return query{}, err
		}
		if strings.HasPrefix(body, "{") && strings.Trim(body, "{} \t\r\n") != "" {
			return query{}, invalid("this route takes no JSON; put parameters in the query, as in ?count=3")
		}
		raw += "&" + body
	}
	accept := ""
	if values := r.Header["Accept"]; len(values) > 0 {
		accept = strings.Join(values, ",")
	}
	return parseQuery(raw, accept)
}
