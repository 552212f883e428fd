package reserve

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

const theWitness = "the witness in etcd"

// Name is what the witness calls a counter. No code holds a slash.
func Name(code, period string, stripe int) string {
	switch {
	case period != "":
		return code + "/period/" + period
	case stripe > 0:
		return code + "/stripe/" + strconv.Itoa(stripe)
	}
	return code
}

// EachTop visits every top that the witness has, under its biz and any period.
func EachTop(ctx context.Context, witness dao.Witness, visit func(context.Context, dao.Counter) error) error {
	list := func(ctx context.Context, after dao.Counter) ([]dao.Counter, error) {
		return witness.Tops(ctx, after.Code, service.PageSize)
	}
	return service.Each(ctx, list, 1, func(ctx context.Context, top dao.Counter) error {
		code, rest, _ := strings.Cut(top.Code, "/")
		if period, isPeriod := strings.CutPrefix(rest, "period/"); isPeriod {
			top.Period = period
		}
		top.Code = code
		return visit(ctx, top)
	})
}

func (c *Counter) name(stripe int) string { return Name(c.code, c.period, stripe) }

func (c *Counter) witnessTop(ctx context.Context, stripe int) (int64, error) {
	if c.db.cfg.Witness == nil {
		return 0, nil
	}
	if _, err := c.db.cfg.Gate.Identity(ctx); err != nil {
		return 0, err
	}
	top, err := c.db.cfg.Witness.Top(ctx, c.name(stripe))
	return top, service.Unavailable(theWitness, err)
}

// raiseTop is rule S6. Its write is never read back: any error loses the range.
func (c *Counter) raiseTop(ctx context.Context, stripe int, r dao.Range) error {
	if c.db.cfg.Witness == nil {
		return nil
	}
	identity, err := c.db.cfg.Gate.Identity(ctx)
	if err == nil {
		err = c.db.cfg.Witness.RaiseTop(ctx, identity, c.name(stripe), r)
	}
	return service.Unavailable(theWitness, err)
}

// Hash stands for an output in the witness, and does not reveal its key.
func Hash(o dao.Output) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%d\x00%s", o.Pattern, o.Timezone, o.OpaqueDigits, o.OpaqueKey)))
}

// OtherOutput is the error for a biz that was known with another output.
func OtherOutput(kind error, code string) error {
	return service.Fail(kind, "biz %q has issued IDs with another pattern, time zone or opaque key, and IDs of the two could collide; use another biz_code", code)
}

func (c *Counter) isPinned(output dao.Output) bool {
	pinned := c.pinned.Load()
	return pinned != nil && *pinned == output
}

func (c *Counter) pin(output dao.Output) {
	if output == c.db.plain {
		c.pinned.Store(&c.db.plain)
	} else {
		c.pinned.Store(new(output))
	}
}

// pinOutput refuses a biz that a restore lost, and that was then made again with another output.
// Without the witness, only a node that has served it can tell.
func (c *Counter) pinOutput(ctx context.Context, output dao.Output) error {
	switch {
	case c.isPinned(output):
		return nil
	case c.db.cfg.Witness == nil && c.High() > 0:
		return OtherOutput(service.ErrHalted, c.code)
	case c.db.cfg.Witness == nil:
		c.pin(output)
		return nil
	}
	identity, err := c.db.cfg.Gate.Identity(ctx)
	if err != nil {
		return err
	}
	hash, err := c.db.cfg.Witness.Output(ctx, c.code)
	if err == nil && hash == "" {
		hash, err = Hash(output), c.db.cfg.Witness.PinOutput(ctx, identity, c.code, Hash(output))
	}
	if err != nil {
		return service.Unavailable(theWitness, err)
	}
	if hash != Hash(output) {
		return OtherOutput(service.ErrHalted, c.code)
	}
	c.pin(output)
	return nil
}
