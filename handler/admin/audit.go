package admin

import (
	"math"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/service/audit"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/clock"
)

type eventView struct {
	Time   string     `json:"time"`
	Actor  string     `json:"actor"`
	Action string     `json:"action"`
	Biz    string     `json:"biz"`
	Token  string     `json:"token,omitempty"`
	Before dao.Values `json:"before"`
	After  dao.Values `json:"after"`
}

func (a *routes) audit(c *gin.Context) error {
	page, limit := dao.EventPage{Prefix: caller(c).Prefix, Tokens: caller(c).Is(access.Admin)}, int64(defaultPage)
	err := parseOptions(c, options{"biz": verbatim(&page.Biz), "after": between(&page.Before, 1, math.MaxInt64), "limit": between(&limit, 1, maxPage)})
	if err == nil && page.Biz != "" {
		page.Biz, err = biz.ParseCodeIn(a.table(), page.Biz)
	}
	if err == nil && page.Biz != "" {
		err = a.reach(c, page.Biz)
	}
	if err != nil {
		return err
	}
	page.Limit = int(limit)
	events, next, err := a.Trail.Events(c.Request.Context(), page)
	if err != nil {
		return err
	}
	list := struct {
		Items []eventView `json:"items"`
		Next  string      `json:"next"`
	}{Items: make([]eventView, len(events))}
	if next != 0 {
		list.Next = strconv.FormatInt(next, 10)
	}
	for i, e := range events {
		audit.SpellOut(e)
		list.Items[i] = eventView{clock.Format(e.Time), e.Actor, e.Action, e.Biz, e.Token, e.Before, e.After}
	}
	c.JSON(http.StatusOK, list)
	return nil
}
