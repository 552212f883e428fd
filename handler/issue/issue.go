// Package issue draws IDs from the service and writes them as an answer, for idmint's own routes and
// for Leaf's and Tinyid's. A nil batch stands for HEAD: nothing is drawn, and the error says whether
// a draw would be refused.
//
// A draw runs in the background context, and the service ends it at request_timeout. net/http's context
// would end when a caller only closes its sending half, and fasthttp's when a stop begins.
package issue

import (
	"context"
	"net/http"
	"runtime"
	"sync"

	"github.com/idmint/idmint/handler/metrics"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/catalog"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/worker"
)

// The most IDs in one answer, as a list and as ranges.
const (
	MaxCount      = 100_000
	MaxRangeCount = 1_000_000
)

// Issuer is the ID routes' way to the service.
type Issuer struct {
	Catalog *catalog.Catalog // nil if segments are off
	Keeper  *worker.Keeper   // nil if snowflake is off
	Guard   *deployment.Guard
	Metrics *metrics.Metrics

	answers sync.Pool
	turns   chan struct{} // to write a large list of IDs that have a format
	once    sync.Once
}

// Biz draws from a biz.
func (i *Issuer) Biz(r biz.Request, batch *service.Batch) error {
	if batch == nil {
		return i.Catalog.Check(context.Background(), r)
	}
	return i.Catalog.Draw(context.Background(), r, batch)
}

// NoTag is the tag of a request that gives none.
const NoTag = -1

// Snowflakes draws snowflake IDs.
func (i *Issuer) Snowflakes(count, tag int64, batch *service.Batch) error {
	if bits := i.Keeper.Layout().TagBits; tag == NoTag && bits > 0 {
		return service.Invalid("this snowflake layout has a tag field; use /snowflake/get with tag=, from 0 to %d", int64(1)<<bits-1)
	}
	tag = max(tag, 0)
	if batch == nil {
		if status := i.Keeper.Status(); !status.Serving {
			return status.Problem
		}
		return i.Keeper.Check(count, tag)
	}
	err := i.Keeper.Draw(context.Background(), count, tag, batch)
	if err == nil {
		i.Metrics.Snowflakes.Add(count)
	}
	return err
}

// Send draws and writes an answer. many says that it is a list.
func (i *Issuer) Send(x transport.Exchange, shape *Shape, many bool, draw func(*service.Batch) error) error {
	x.SetHeader("Content-Type", shape.contentType)
	if x.Method() == http.MethodHead {
		return draw(nil)
	}
	a, pooled := i.answers.Get().(*answer)
	if !pooled {
		i.once.Do(func() { i.turns = make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1)) })
		a = &answer{pool: &i.answers, turns: i.turns}
	}
	a.batch.Reset()
	a.shape = shape
	if err := draw(&a.batch); err != nil {
		_ = a.Close()
		return err
	}
	var length int64
	if many {
		// Without a length, a list that was cut off could end in half an ID, which is another ID.
		length = a.length()
		x.SetHeader("Idmint-Store", []string{i.Guard.Deployment()})
	}
	if !a.begin() {
		x.Stream(length, a)
		return nil
	}
	x.Send(http.StatusOK, a.chunk)
	return a.Close()
}

// RangeView is a range as the API shows it.
type RangeView struct {
	First  int64 `json:"first,string"`
	Last   int64 `json:"last,string"`
	Stride int64 `json:"stride"`
}
