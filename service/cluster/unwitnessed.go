package cluster

import (
	"context"
	"maps"
	"slices"
)

// AnyUnwitnessed reports whether a node that does not write the witness has been heard of lately (rule V1). A wrong
// no only bars that node from reserving.
func (c *Cluster) AnyUnwitnessed(ctx context.Context) (bool, error) {
	got, err := c.read(ctx)
	if err != nil {
		return false, err
	}
	for name := range got.workers {
		if !got.reports[name].Witness {
			return true, nil
		}
	}
	reports := slices.Collect(maps.Values(got.reports))
	if c.cfg.InDatabase != nil {
		texts, err := c.cfg.InDatabase.Reports(ctx)
		if err != nil {
			return false, err
		}
		for _, text := range texts {
			r, _ := parseReport(text) // one that cannot be read has no time
			reports = append(reports, r)
		}
	}
	now := c.now()
	return slices.ContainsFunc(reports, func(r report) bool {
		return !r.Witness && now <= max(r.Expires, r.Time+c.cfg.LeaseTTL.Milliseconds())
	}), nil
}
