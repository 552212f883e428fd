package heal

import (
	"context"
	"fmt"
	"slices"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
)

// maxLost is how many lost bizs have an alarm at a time.
const maxLost = 100

// setLost names the bizs that the witness knows, and the database has no definition of (rule V3).
func (h *Healer) setLost(codes []string) {
	for _, code := range h.lost {
		if !slices.Contains(codes, code) {
			h.cfg.Alarms.Set(alarm.BizLost, code, nil)
		}
	}
	for _, code := range codes {
		h.cfg.Alarms.Set(alarm.BizLost, code, fmt.Errorf("the database has lost biz %q, which was made after its backup; "+
			"create or import it again as it was, and it goes on above its old IDs; or delete it", code))
	}
	h.lost = codes
}

// endLostAlarms ends those of bizs that have been created again, or deleted. It reports whether it ended the
// last, after which a pass must look for more.
func (h *Healer) endLostAlarms(ctx context.Context) bool {
	if h.cfg.Gate.Outage() != nil {
		return false
	}
	rows, err := service.ReadBizs(ctx, h.cfg.Stripes[0], h.lost)
	if err != nil {
		return false
	}
	h.setLost(slices.DeleteFunc(slices.Clone(h.lost), func(code string) bool { return !biz.IsLost(rows[code]) }))
	return len(h.lost) == 0
}
