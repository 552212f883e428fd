package issue_test

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/handler/issue"
	"github.com/idmint/idmint/handler/metrics"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

// exchange records an answer. It has only the methods that an Issuer uses.
type exchange struct {
	transport.Exchange
	method   string
	header   http.Header
	body     bytes.Buffer
	streamed int64 // the length that was announced
	err      error
}

func (x *exchange) Method() string                        { return x.method }
func (x *exchange) SetHeader(name string, value []string) { x.header[name] = value }
func (x *exchange) Send(_ int, body []byte)               { x.body.Write(body) }

func (x *exchange) Stream(length int64, body io.ReadCloser) {
	x.streamed = length
	_, _ = x.body.ReadFrom(body) // a failure shows as a short body
	_ = body.Close()
}

// withIssuer has the bizs order, ticket with a pattern, and halted.
func withIssuer(t *testing.T, test func(*testing.T, *issue.Issuer)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(30 * 365 * 24 * time.Hour) // a bubble begins in 2000, before the snowflake epoch
		n, _ := memnode.Start(t, memnode.Config(memstore.New()))
		synctest.Wait() // a roll call on a database that has been written to stays open for two polls
		for code, fields := range map[string]biz.Fields{"order": {}, "ticket": {Pattern: new("T{seq:6}")}, "halted": {Halted: new(true)}} {
			_, err := n.Admin.Create(t.Context(), code, fields)
			check.OK(t, err)
		}
		synctest.Wait()
		test(t, &issue.Issuer{Catalog: n.Catalog, Keeper: n.Keeper, Guard: n.Guard, Metrics: metrics.New(metrics.Config{})})
	})
}

func ask(issuer *issue.Issuer, method string, shape *issue.Shape, code string, count int64) *exchange {
	x := &exchange{method: method, header: http.Header{}}
	x.err = issuer.Send(x, shape, count > 1, func(batch *service.Batch) error {
		return issuer.Biz(biz.Request{Code: code, Count: count}, batch)
	})
	return x
}

func lines() *issue.Shape { return issue.Text("\n", "\n") }

func TestAnAnswerHasItsShapeAndNothingOfTheLast(t *testing.T) {
	withIssuer(t, func(t *testing.T, issuer *issue.Issuer) {
		list := ask(issuer, "GET", issue.JSON(`["`, `","`, `"]`), "ticket", 2)
		check.OK(t, list.err)
		check.Is(t, "the list", list.body.String(), `["T000001","T000002"]`)
		check.Is(t, "its type", list.header.Get("Content-Type"), "application/json")
		check.Is(t, "its store", list.header.Get("Idmint-Store"), issuer.Guard.Deployment())

		one := ask(issuer, "GET", lines(), "order", 1)
		check.Is(t, "one ID", one.body.String(), "1\n")
		check.Is(t, "its type", one.header.Get("Content-Type"), issue.TextType)
	})
}

func TestALongListIsStreamedWithItsExactLength(t *testing.T) {
	withIssuer(t, func(t *testing.T, issuer *issue.Issuer) {
		x := ask(issuer, "GET", lines(), "order", issue.MaxCount)
		check.OK(t, x.err)
		var want strings.Builder
		for i := range issue.MaxCount {
			want.WriteString(strconv.Itoa(i+1) + "\n")
		}
		check.Is(t, "the body has each ID once, in order", x.body.String() == want.String(), true)
		check.Is(t, "the announced length", x.streamed, int64(want.Len()))
	})
}

func TestHEADDrawsNothing(t *testing.T) {
	withIssuer(t, func(t *testing.T, issuer *issue.Issuer) {
		head := ask(issuer, "HEAD", lines(), "order", 5)
		check.OK(t, head.err)
		check.Is(t, "the body", head.body.String(), "")
		check.Is(t, "the first ID", ask(issuer, "GET", lines(), "order", 1).body.String(), "1\n")
	})
}

func TestARefusalWritesNothingAndHEADForetellsIt(t *testing.T) {
	withIssuer(t, func(t *testing.T, issuer *issue.Issuer) {
		for code, want := range map[string]error{"halted": service.ErrHalted, "missing": service.ErrUnknownBiz} {
			for _, method := range []string{"HEAD", "GET"} {
				x := ask(issuer, method, lines(), code, 2)
				check.Fails(t, method+" "+code, x.err, want)
				check.Is(t, "the body", x.body.String(), "")
			}
		}
	})
}

func TestOnlyIssuedSnowflakesAreCounted(t *testing.T) {
	withIssuer(t, func(t *testing.T, issuer *issue.Issuer) {
		var batch service.Batch
		check.OK(t, issuer.Snowflakes(3, 0, &batch))
		ids, _ := batch.Size()
		check.Is(t, "the number of IDs", ids, 3)

		check.OK(t, issuer.Snowflakes(5, 0, nil))
		check.Fails(t, "a tag that the layout lacks", issuer.Snowflakes(5, 1, new(service.Batch)), service.ErrInvalid)
		check.Fails(t, "HEAD with that tag", issuer.Snowflakes(5, 1, nil), service.ErrInvalid)
		check.Is(t, "the metric", issuer.Metrics.Snowflakes.Load(), 3)
	})
}
