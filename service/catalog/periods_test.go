package catalog_test

import (
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/test/check"
)

func daysAgo(n int) string { return time.Now().UTC().AddDate(0, 0, -n).Format(time.DateOnly) }

// drawOn returns the ID of a date.
func (n testNode) drawOn(date, token string) (string, error) {
	var batch service.Batch
	err := n.Catalog.Draw(n.t.Context(), biz.Request{Code: "x", Count: 1, Date: date, Token: token}, &batch)
	if err != nil {
		return "", err
	}
	return string(batch.Append(nil, batch.Ranges[0].First)), nil
}

func TestADateHoldsThoughItsBizWasJustCreatedAgain(t *testing.T) {
	onStores(t, func(t *testing.T, s stores) {
		a, b := s.start(), s.start()
		daily := biz.Fields{Pattern: new("{yyyy-MM-dd}/{seq:3}"), BackdateDays: new(int64(5)), Mode: new(dao.ModeStrict)}
		a.create("x", daily)
		b.draw("x", 1)
		check.OK(t, a.Admin.Delete(t.Context(), "x"))
		time.Sleep(2500 * time.Millisecond) // between two polls
		a.create("x", daily)

		id, err := b.drawOn(daysAgo(3), "")
		check.Is(t, "the ID before the node's next poll", id, "")
		check.Fails(t, "that draw", err, service.ErrUnknownBiz)
		time.Sleep(2 * time.Second)
		id, _ = b.drawOn(daysAgo(3), "")
		check.Is(t, "the ID after it", id, daysAgo(3)+"/001")
	})
}

func TestADateWithNoTokenRevealsAndDisplacesNothing(t *testing.T) {
	onStores(t, func(t *testing.T, s stores) {
		const token = "a-token-that-is-long-enough"
		a := s.start()
		a.create("x", biz.Fields{Pattern: new("{yyyy-MM-dd}/{seq:6}"), BackdateDays: new(int64(20)), Tokens: new([]string{token})})
		allow := func(days int64) {
			_, err := a.Admin.Update(t.Context(), "x", biz.Fields{BackdateDays: &days})
			check.OK(t, err)
		}
		for days := 20; days > 10; days-- {
			_, err := a.drawOn(daysAgo(days), token)
			check.OK(t, err)
		}
		allow(3) // so the node keeps as many periods as it may
		for days := -1; days < 6; days++ {
			_, err := a.drawOn(daysAgo(days), "")
			check.Fails(t, "a draw with no token", err, service.ErrUnauthorized)
		}
		allow(20)
		id, _ := a.drawOn(daysAgo(20), token)
		check.Is(t, "the next ID of the range that the node held", id, daysAgo(20)+"/000002")
	})
}
