package biz

import (
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

const (
	burstSeconds = 10
	highestRate  = 100_000_000
)

// Burst is how many IDs a max_rate lets pass at once.
func Burst(maxRate int64) int64 { return burstSeconds * maxRate }

// MostAtOnce is the largest count of one request, or 0 for no limit of the biz's own.
func MostAtOnce(row *dao.Biz) int64 {
	if row.MaxRate > 0 && (row.MaxCount == 0 || Burst(row.MaxRate) < row.MaxCount) {
		return Burst(row.MaxRate)
	}
	return row.MaxCount
}

// limit is a field that protects the deployment from a biz's callers. At 0 it is none.
type limit struct {
	name string
	of   func(*dao.Biz) *int64
}

func limits() []limit {
	return []limit{
		{"max_count", func(b *dao.Biz) *int64 { return &b.MaxCount }},
		{"max_rate", func(b *dao.Biz) *int64 { return &b.MaxRate }},
		{"max_series", func(b *dao.Biz) *int64 { return &b.MaxSeries }},
	}
}

// teams is the feature of a limit that a team set for itself. Any other is an admin's, as is the default max_series.
func (l limit) teams() string { return featureTeams + l.name }

// keepLimits lets only an admin loosen a limit that an admin has set, even by deleting the biz and creating it again.
func keepLimits(old, next dao.Biz, in Inputs) (dao.Biz, error) {
	for _, l := range limits() {
		if *l.of(&old) == 0 && *l.of(&next) == 0 {
			continue
		}
		was, is := *l.of(&old), l.of(&next)
		isAdmins := was != 0 && !has(old.Features, l.teams())
		loosens := *is == 0 || *is > was
		switch {
		case in.ByTeam && isAdmins && loosens && old.Deleted && !next.Deleted:
			*is = was
			next.Features = joinFeatures(next.Features, features(next))
		case in.ByTeam && isAdmins && loosens:
			return old, service.Fail(service.ErrForbidden, "an admin has set the %s of biz %q to %d, so only an admin may loosen it", l.name, old.Code, was)
		}
		byDefault := l.name == "max_series" && was == 0 && *is == defaultMaxSeries
		next.Features = without(next.Features, l.teams())
		stays := *is == was || in.ByTeam
		if *is != 0 && !isAdmins && !byDefault && stays {
			next.Features = with(next.Features, l.teams())
		}
	}
	return next, nil
}
