package handler

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
)

const (
	defaultPage = 100
	maxPage     = 1000
)

// admin puts a route behind the token, on loopback too: behind nginx, every caller is loopback.
func (api *API) admin(serve func(*gin.Context) error) endpoint {
	return func(x Exchange) error {
		if err := api.authorize(bearer(x)); err != nil {
			return err
		}
		return serve(x.(ginExchange).c)
	}
}

func (api *API) authorize(token string) error {
	if len(api.cfg.AdminTokens) == 0 {
		return service.Fail(service.ErrUnauthorized, "the admin API is off on this node, because admin.token (IDMINT_ADMIN_TOKEN) is not set")
	}
	if token == "" {
		return service.Fail(service.ErrUnauthorized, "send the admin token in the header `Authorization: Bearer <token>`")
	}
	given, matches := sha256.Sum256([]byte(token)), 0
	for _, token := range api.cfg.AdminTokens {
		wanted := sha256.Sum256([]byte(token))
		matches |= subtle.ConstantTimeCompare(given[:], wanted[:])
	}
	if matches == 0 {
		return service.Fail(service.ErrUnauthorized, "the token is not this node's admin.token")
	}
	return nil
}

// bizView is a row as the API shows it.
type bizView struct {
	Code        string     `json:"biz_code"`
	MaxID       int64      `json:"max_id,string"`
	Step        int64      `json:"step,string"`
	MaxStep     int64      `json:"max_step,string"`
	Ceiling     int64      `json:"ceiling,string"`
	Description string     `json:"description"`
	Mode        string     `json:"mode"`
	Pattern     string     `json:"pattern,omitempty"`
	Timezone    string     `json:"timezone,omitempty"`
	Opaque      opaqueView `json:"opaque,omitzero"`
	Period      periodView `json:"period,omitzero"`
	Stride      int64      `json:"stride,omitempty"`
	Residue     int64      `json:"residue,omitempty"`
	TokenCount  int        `json:"token_count,omitempty"`
	MaxCount    int64      `json:"max_count,string,omitempty"`
	Halted      bool       `json:"halted"`
	RewoundFrom int64      `json:"rewound_from,string,omitempty"`
	Version     int64      `json:"version,string"`
	UpdateTime  string     `json:"update_time"`
	Preload     bool       `json:"preload"`
	Usage       *usageView `json:"usage,omitempty"`
}

// opaqueView never shows the key.
type opaqueView struct {
	Digits int `json:"digits"`
}

type periodView struct {
	Date  string `json:"date"`
	MaxID int64  `json:"max_id,string"`
}

func viewBiz(row dao.Biz) bizView {
	return bizView{
		Code: row.Code, MaxID: row.MaxID, Step: row.Step, MaxStep: row.MaxStep, Ceiling: row.Ceiling,
		Description: row.Description, Mode: row.Mode, Halted: row.Halted, RewoundFrom: row.RewoundFrom,
		Pattern: row.Pattern, Timezone: row.Timezone, Opaque: opaqueView{row.OpaqueDigits},
		Stride: row.Stride, Residue: row.Residue, MaxCount: row.MaxCount, TokenCount: len(row.TokenHashes()), Preload: row.Preload,
		Version: row.Version, UpdateTime: clock.Format(row.UpdateTime.UnixMilli()),
	}
}

func readBizBody(c *gin.Context) (bizBody, error) {
	body, err := readText(ginExchange{c}, maxAdminBytes)
	if err != nil {
		return bizBody{}, err
	}
	return parseBizBody(body)
}

func (api *API) createBiz(c *gin.Context) error {
	body, err := readBizBody(c)
	if err != nil {
		return err
	}
	if body.code == nil {
		return invalid("biz_code is required")
	}
	row, err := api.cfg.Catalog.Create(c.Request.Context(), *body.code, body.Fields)
	if err == nil {
		c.Header("Location", "/admin/biz/"+url.PathEscape(row.Code))
		c.JSON(http.StatusCreated, viewBiz(row))
	}
	return err
}

func (api *API) updateBiz(c *gin.Context) error {
	body, err := readBizBody(c)
	if err != nil {
		return err
	}
	if body.code != nil && *body.code != c.Param("biz") {
		return invalid("biz_code cannot be changed; create another biz")
	}
	row, err := api.cfg.Catalog.Update(c.Request.Context(), c.Param("biz"), body.Fields)
	if err == nil {
		c.JSON(http.StatusOK, viewBiz(row))
	}
	return err
}

func (api *API) getBiz(c *gin.Context) error {
	var usage bool
	if err := parseOptions(c, options{"usage": flag(&usage)}); err != nil {
		return err
	}
	row, err := api.cfg.Catalog.Get(c.Request.Context(), c.Param("biz"))
	if err != nil {
		return err
	}
	period, err := api.cfg.Catalog.PresentPeriod(c.Request.Context(), row)
	if err == nil {
		view := viewBiz(row)
		if view.Period = (periodView{period.Period, period.MaxID}); usage {
			view.Usage = api.viewUsage(api.cfg.Catalog.Usage(row))
		}
		c.JSON(http.StatusOK, view)
	}
	return err
}

func (api *API) decodeOpaque(c *gin.Context) error {
	count, err := api.cfg.Catalog.Count(c.Request.Context(), c.Param("biz"), c.Param("id"))
	if err == nil {
		c.JSON(http.StatusOK, struct {
			ID    string `json:"id"`
			Count int64  `json:"count,string"`
		}{c.Param("id"), count})
	}
	return err
}

func (api *API) deleteBiz(c *gin.Context) error {
	err := api.cfg.Catalog.Delete(c.Request.Context(), c.Param("biz"))
	if err == nil {
		c.Status(http.StatusNoContent)
	}
	return err
}

func (api *API) listBizs(c *gin.Context) error {
	page, limit, usage := dao.Page{}, int64(defaultPage), false
	err := parseOptions(c, options{
		"after": verbatim(&page.After), "search": verbatim(&page.Search), "limit": between(&limit, 1, maxPage), "usage": flag(&usage),
	})
	if err != nil {
		return err
	}
	page.Limit, page.Search = int(limit), strings.TrimSpace(page.Search)
	rows, next, err := api.cfg.Catalog.List(c.Request.Context(), page)
	if err != nil {
		return err
	}
	list := struct {
		Items []bizView `json:"items"`
		Next  string    `json:"next"`
		Node  string    `json:"node,omitempty"` // whose usage it is
	}{Items: make([]bizView, len(rows)), Next: next}
	if usage {
		list.Node = api.cfg.Node
	}
	for i, row := range rows {
		if list.Items[i] = viewBiz(row); usage {
			list.Items[i].Usage = api.viewUsage(api.cfg.Catalog.Usage(row))
		}
	}
	c.JSON(http.StatusOK, list)
	return nil
}
