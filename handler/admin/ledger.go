package admin

import (
	"bufio"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/handler/sheet"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service/admin"
	"github.com/idmint/idmint/service/biz"
)

func (a *routes) ledger(c *gin.Context) error {
	q, limit, asCSV := admin.LedgerQuery{Code: c.Param("biz")}, int64(defaultPage), false
	var series string
	err := parseOptions(c, options{
		"series": verbatim(&series), "period": verbatim(&q.Period), "after": verbatim(&q.After),
		"limit": between(&limit, 1, maxPage), "format": either(&asCSV, "json", "csv"),
	})
	if err == nil && series != "" {
		_, q.Code, err = biz.SeriesCode(q.Code, series)
	}
	if err != nil {
		return err
	}
	if asCSV {
		return a.exportLedger(c, q)
	}
	q.Limit = int(limit)
	items, next, err := a.Admin.Ledger(c.Request.Context(), q)
	if err == nil {
		c.JSON(http.StatusOK, struct {
			Items []admin.LedgerItem `json:"items"`
			Next  string             `json:"next"`
		}{items, next})
	}
	return err
}

// exportLedger streams all pages. If a later one fails, it cuts the connection, so that part of a ledger cannot pass for all of it.
func (a *routes) exportLedger(c *gin.Context, q admin.LedgerQuery) error {
	transport.AllowTime(c.Request)
	q.Limit = maxPage
	items, next, err := a.Admin.Ledger(c.Request.Context(), q)
	if err != nil {
		return err
	}
	c.Header("Content-Type", "text/csv; charset=utf-8")
	c.Header("Content-Disposition", `attachment; filename="ledger.csv"`)
	out := bufio.NewWriter(c.Writer)
	file := sheet.NewReport(out, "series", "period", "id", "last", "count", "key", "date", "time", "skipped")
	for {
		for _, item := range items {
			file.Row(item.Series, item.Period, item.ID+item.First, item.Last, strconv.FormatInt(item.Count, 10), item.Key, item.Date, item.Time, item.Skipped)
		}
		if err = file.Flush(); err != nil || next == "" {
			break
		}
		q.After = next
		if items, next, err = a.Admin.Ledger(c.Request.Context(), q); err != nil {
			break
		}
	}
	if err != nil || out.Flush() != nil {
		panic(http.ErrAbortHandler)
	}
	return nil
}
