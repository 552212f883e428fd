package admin

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/handler/sheet"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/clock"
)

const (
	defaultPage = 100
	maxPage     = 1000
)

// bizView is a row as the API shows it.
type bizView struct {
	Code         string     `json:"biz_code"`
	MaxID        int64      `json:"max_id,string"`
	Step         int64      `json:"step,string"`
	MaxStep      int64      `json:"max_step,string"`
	Ceiling      int64      `json:"ceiling,string"`
	Description  string     `json:"description"`
	Mode         string     `json:"mode"`
	Pattern      string     `json:"pattern,omitempty"`
	Timezone     string     `json:"timezone,omitempty"`
	YearStarts   string     `json:"year_starts,omitempty"`
	BackdateDays int64      `json:"backdate_days,omitempty"`
	Ledger       bool       `json:"ledger,omitempty"`
	Opaque       opaqueView `json:"opaque,omitzero"`
	Period       periodView `json:"period,omitzero"`
	Stride       int64      `json:"stride,omitempty"`
	Residue      int64      `json:"residue,omitempty"`
	TokenCount   int        `json:"token_count,omitempty"`
	MaxCount     int64      `json:"max_count,string,omitempty"`
	MaxRate      int64      `json:"max_rate,string,omitempty"`
	Halted       bool       `json:"halted"`
	RewoundFrom  int64      `json:"rewound_from,string,omitempty"`
	Unrecovered  bool       `json:"unrecovered,omitempty"`
	Unreached    []int      `json:"unreached_stripes,omitempty"`
	Version      int64      `json:"version,string"`
	UpdateTime   string     `json:"update_time"`
	Preload      bool       `json:"preload"`
	AutoStep     bool       `json:"auto_step"`
	MaxAge       string     `json:"max_age,omitempty"`
	Series       bool       `json:"series,omitempty"`
	MaxSeries    int64      `json:"max_series,string,omitempty"`
	SeriesCount  *int64     `json:"series_count,string,omitempty"`
	Parent       string     `json:"parent,omitempty"`
	Warnings     []string   `json:"warnings,omitempty"`
	Usage        *usageView `json:"usage,omitempty"`
}

type periodView struct {
	Date  string `json:"date"`
	MaxID int64  `json:"max_id,string"`
}

func (a *routes) viewBiz(row dao.Biz) bizView {
	view := bizView{
		Code: row.Code, Parent: row.Parent, MaxID: a.Admin.MaxID(row), Step: row.Step, MaxStep: row.MaxStep, Ceiling: row.Ceiling,
		Description: row.Description, Mode: row.Mode, Halted: row.Halted, RewoundFrom: row.RewoundFrom, Unrecovered: biz.Unrecovered(row),
		Pattern: row.Pattern, Timezone: row.Timezone, Opaque: viewOpaque(row), YearStarts: row.YearStarts, BackdateDays: row.BackdateDays, Ledger: row.Ledger,
		Stride: row.Stride, Residue: row.Residue, MaxCount: row.MaxCount, MaxRate: row.MaxRate, TokenCount: len(row.TokenHashes()), Preload: row.Preload,
		Version: row.Version, UpdateTime: clock.Format(row.UpdateTime.UnixMilli()), AutoStep: row.AutoStep,
	}
	if row.MaxAgeMS != 0 {
		view.MaxAge = sheet.FormatAge(row.MaxAgeMS)
	}
	if biz.HasSeries(row) {
		view.Series, view.MaxSeries, view.SeriesCount = true, row.MaxSeries, &row.SeriesCount
	}
	return view
}

func (a *routes) viewChanged(c *gin.Context, row dao.Biz, by bizBody) bizView {
	view := a.viewBiz(row)
	if by.Ceiling != nil || by.MaxID != nil {
		view.Warnings = a.ceilingWarnings(c.Request.Context(), row, 0, by.Ceiling != nil)
	}
	return view
}

func readBizBody(c *gin.Context) (bizBody, error) {
	body, err := transport.ReadText(transport.OnGin(c), maxBodyBytes)
	if err != nil {
		return bizBody{}, err
	}
	return parseBizBody(body)
}

func (a *routes) createBiz(c *gin.Context) error {
	body, err := readBizBody(c)
	if err != nil {
		return err
	}
	if body.code == nil {
		return service.Invalid("biz_code is required")
	}
	if err := a.reach(c, *body.code); err != nil {
		return err
	}
	row, err := a.Admin.Create(c.Request.Context(), *body.code, body.Fields)
	if err == nil {
		c.Header("Location", "/admin/biz/"+url.PathEscape(row.Code))
		view := a.viewChanged(c, row, body)
		view.Warnings = append(view.Warnings, guessability(row)...)
		if warning := biz.CeilingWarning(row); warning != "" {
			view.Warnings = append(view.Warnings, warning)
		}
		c.JSON(http.StatusCreated, view)
	}
	return err
}

func (a *routes) updateBiz(c *gin.Context) error {
	body, err := readBizBody(c)
	if err != nil {
		return err
	}
	if body.code != nil && *body.code != c.Param("biz") {
		return service.Invalid("biz_code cannot be changed; create another biz")
	}
	changed, err := a.Admin.Update(c.Request.Context(), c.Param("biz"), body.Fields)
	if err == nil {
		view := a.viewChanged(c, changed.Biz, body)
		view.Unreached = changed.Unreached
		c.JSON(http.StatusOK, view)
	}
	return err
}

func (a *routes) getBiz(c *gin.Context) error {
	var usage bool
	if err := parseOptions(c, options{"usage": flag(&usage), "scope": scope()}); err != nil {
		return err
	}
	row, err := a.Catalog.Get(c.Request.Context(), c.Param("biz"))
	if err != nil {
		return err
	}
	views, err := a.viewWithPeriods(c, usage, row)
	if err == nil {
		c.JSON(http.StatusOK, views[0])
	}
	return err
}

func (a *routes) viewWithPeriods(c *gin.Context, usage bool, rows ...dao.Biz) ([]bizView, error) {
	periods, err := a.Admin.PresentPeriods(c.Request.Context(), rows...)
	views := make([]bizView, len(rows))
	peers := a.peers(c)
	for i, row := range rows {
		views[i] = a.viewBiz(row)
		if usage {
			views[i].Usage = a.viewUsage(peers.Add(a.Catalog.Usage(row)), peers)
		}
		views[i].Period = periodView{periods[row.Code].Period, periods[row.Code].MaxID}
	}
	return views, err
}

func (a *routes) deleteBiz(c *gin.Context) error {
	err := a.Admin.Delete(c.Request.Context(), c.Param("biz"))
	if err == nil {
		c.Status(http.StatusNoContent)
	}
	return err
}

func (a *routes) listBizs(c *gin.Context) error {
	page, limit, usage := dao.Page{Prefix: caller(c).Prefix}, int64(defaultPage), false
	err := parseOptions(c, options{
		"after": verbatim(&page.After), "search": verbatim(&page.Search), "limit": between(&limit, 1, maxPage), "usage": flag(&usage),
		"parent": verbatim(&page.Parent), "scope": scope(),
	})
	if err == nil && page.Parent != "" {
		page.Parent, err = biz.ParseCode(page.Parent)
		err = cmp.Or(err, a.reach(c, page.Parent))
	}
	if err != nil {
		return err
	}
	page.Limit, page.Search = int(limit), strings.TrimSpace(page.Search)
	rows, next, err := a.Admin.List(c.Request.Context(), page)
	if err != nil {
		return err
	}
	views, err := a.viewWithPeriods(c, usage, rows...)
	if err != nil {
		return err
	}
	list := struct {
		Items []bizView `json:"items"`
		Next  string    `json:"next"`
		Node  string    `json:"node,omitempty"` // whose usage it is
	}{Items: views, Next: next}
	if usage {
		list.Node = a.Name
	}
	c.JSON(http.StatusOK, list)
	return nil
}
