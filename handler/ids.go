package handler

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// source draws what a query asks for. For HEAD it gets no batch, and only says whether it would refuse.
type source func(c *gin.Context, q query, batch *service.Batch) error

func (api *API) fromBiz(c *gin.Context, q query, batch *service.Batch) error {
	return api.drawBiz(c, biz.Request{Code: c.Param("biz"), Count: q.count, Token: q.token}, batch)
}

func (api *API) drawBiz(c *gin.Context, r biz.Request, batch *service.Batch) error {
	if batch == nil {
		return api.cfg.Catalog.Check(c.Request.Context(), r)
	}
	return api.cfg.Catalog.Draw(c.Request.Context(), r, batch)
}

func (api *API) fromSnowflake(c *gin.Context, q query, batch *service.Batch) error {
	keeper := api.cfg.Keeper
	if batch != nil {
		return keeper.Draw(c.Request.Context(), q.count, q.tag, batch)
	}
	if status := keeper.Status(); !status.Serving {
		return status.Problem
	}
	return keeper.Check(q.count, q.tag)
}

func fromUUIDs(_ *gin.Context, q query, batch *service.Batch) error {
	if batch != nil {
		q.uuid.Draw(q.count, batch)
	}
	return nil
}

func (api *API) fromObjectIDs(_ *gin.Context, q query, batch *service.Batch) error {
	if batch != nil {
		api.cfg.ObjectIDs.Draw(q.count, batch)
	}
	return nil
}

func (api *API) snowflakeDecode(c *gin.Context) error {
	parts, err := api.cfg.Keeper.Layout().Decode(c.Param("id"))
	if err == nil {
		c.JSON(http.StatusOK, parts)
	}
	return err
}

// ids is an ID route.
func (api *API) ids(draw source) gin.HandlerFunc {
	return api.route(func(c *gin.Context) error {
		q, err := readQuery(c, maxCount)
		if err != nil {
			return err
		}
		return api.issue(c, q, api.shapes.of(q), draw)
	})
}

// issue draws and writes an answer.
func (api *API) issue(c *gin.Context, q query, shape *shape, draw source) error {
	header := c.Writer.Header()
	header["Content-Type"] = shape.contentType
	if c.Request.Method == http.MethodHead {
		return draw(c, q, nil)
	}
	s := api.scratch.Get().(*scratch)
	defer api.scratch.Put(s)
	s.batch.Reset()
	if err := draw(c, q, &s.batch); err != nil {
		return err
	}
	if !q.many {
		s.encode(c.Writer, shape)
		return nil
	}
	// Without a length, a list that was cut off could end in half an ID, which is another ID.
	header.Set("Content-Length", strconv.FormatInt(s.length(shape), 10))
	header.Set("Idmint-Store", api.cfg.Guard.Deployment())
	gather(c.Request, &s.gathered, func() {
		s.encode(c.Writer, shape)
		c.Writer.Flush()
	})
	return nil
}

// segmentRange hands out ranges for an application to hold. The store's identity lets it tell apart
// two deployments, whose ranges would overlap.
func (api *API) segmentRange(c *gin.Context) error {
	q, err := readQuery(c, maxRangeCount)
	if err != nil {
		return err
	}
	r := biz.Request{Code: c.Param("biz"), Count: q.count, Token: q.token, Needs: biz.Plain | biz.Held}
	if c.Request.Method == http.MethodHead {
		return api.drawBiz(c, r, nil)
	}
	var batch service.Batch
	if err := api.drawBiz(c, r, &batch); err != nil {
		return err
	}
	answer := struct {
		Ranges []rangeView `json:"ranges"`
		Store  string      `json:"store"`
	}{Store: api.cfg.Guard.Deployment()}
	for _, r := range batch.Ranges {
		if last := len(answer.Ranges) - 1; last >= 0 && answer.Ranges[last].Last == r.First-r.Stride {
			answer.Ranges[last].Last = r.Last
		} else {
			answer.Ranges = append(answer.Ranges, rangeView(r))
		}
	}
	c.JSON(http.StatusOK, answer)
	return nil
}

// rawQuery is the parameters in the URL, and those of a form in the body of a POST.
func rawQuery(c *gin.Context) (string, error) {
	r := c.Request
	if r.Method != http.MethodPost || r.ContentLength == 0 {
		return r.URL.RawQuery, nil
	}
	body, err := readBody(c, maxFormBytes)
	if strings.HasPrefix(body, "{") && strings.Trim(body, "{} \t\r\n") != "" {
		return "", invalid("this route takes no JSON; put parameters in the query, as in ?count=3")
	}
	return r.URL.RawQuery + "&" + body, err
}

func readQuery(c *gin.Context, most int64) (query, error) {
	raw, err := rawQuery(c)
	if err != nil {
		return query{}, err
	}
	q, err := parseQuery(raw, strings.Join(c.Request.Header["Accept"], ","), most)
	q.token = cmp.Or(q.token, bearer(c))
	return q, err
}

// bearer is the token in the Authorization header, or empty.
func bearer(c *gin.Context) string {
	if values := c.Request.Header["Authorization"]; len(values) > 0 {
		if scheme, token, _ := strings.Cut(values[0], " "); strings.EqualFold(scheme, "Bearer") {
			return strings.TrimSpace(token)
		}
	}
	return ""
}
