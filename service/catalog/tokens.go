package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// tokenPatience is how long the refusal of a token may wait for a database that has begun to hang.
const tokenPatience = 500 * time.Millisecond

// followTokens reads a biz again before this node refuses a token, which an admin may have added since the last poll.
// The read is a look-up, and so has the bound of those. If it fails, the tokens in memory stand.
func (c *Catalog) followTokens(ctx context.Context, e *entry, r biz.Request) {
	if r.Token == "" || !errors.Is(c.admit(r, &e.biz.View().Row), service.ErrUnauthorized) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tokenPatience)
	defer cancel()
	c.lookups.doubted.Store(true)
	found, err := c.lookUp(ctx, r)
	if err != nil || c.admit(r, &found.row) != nil {
		return
	}
	// The token is new. The poll brings it into the entry, as it does any other change.
	for c.admit(r, &e.biz.View().Row) != nil {
		c.PollNow()
		if service.Sleep(ctx, missPause) != nil {
			return
		}
	}
}
