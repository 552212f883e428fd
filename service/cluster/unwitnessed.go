package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/idmint/idmint/dao"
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
	now := c.Now()
	return slices.ContainsFunc(reports, func(r report) bool {
		return !r.Witness && now <= max(r.Expires, r.Time+c.cfg.LeaseTTL.Milliseconds())
	}), nil
}

// LiveNode names a node whose report has not expired, or is empty. now is by the database's clock.
func LiveNode(ctx context.Context, store dao.Reports, now int64) (string, error) {
	texts, err := store.Reports(ctx)
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		r, _ := parseReport(texts[key]) // one that cannot be read has no time
		if name, isReport := strings.CutPrefix(key, reportKey); isReport && !r.Stopped && now <= r.Expires {
			return name, nil
		}
	}
	return "", err
}
