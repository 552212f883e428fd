package memstore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
)

func (s *Store) counter(code, period string) dao.Counter {
	c, found := s.tables.periods[[2]string{code, period}]
	if row, isRow := s.tables.bizs[code]; period == "" {
		c, found = row.Counter, isRow
	}
	if !found {
		c.Version = dao.Absent
	}
	return dao.Counter{Code: code, Period: period, MaxID: c.MaxID, Version: c.Version}
}

func (s *Store) write(c dao.Counter, maxID int64, hint dao.Hint) {
	c.MaxID, c.Version = maxID, c.Version+1
	row, found := s.tables.bizs[c.Code]
	row.Hint = cmp.Or(hint, row.Hint)
	if c.Period != "" {
		s.tables.periods[[2]string{c.Code, c.Period}] = c
	} else {
		c.Generation, c.Parent = row.Generation, row.Parent
		row.Counter, found = c, true
	}
	if found {
		s.tables.bizs[c.Code] = row
	}
}

// Counter implements dao.Sequences.
func (s *Store) Counter(_ context.Context, code, period string) (dao.Counter, error) {
	defer s.lock()()
	return s.counter(code, period), nil
}

// Periods implements dao.Sequences.
func (s *Store) Periods(_ context.Context, after dao.Counter, limit int) ([]dao.Counter, error) {
	defer s.lock()()
	order := func(a, b dao.Counter) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Period, b.Period))
	}
	periods := slices.DeleteFunc(slices.SortedFunc(maps.Values(s.tables.periods), order), func(c dao.Counter) bool { return order(c, after) <= 0 })
	return periods[:min(limit, len(periods))], nil
}

// PeriodsOf implements dao.Sequences.
func (s *Store) PeriodsOf(_ context.Context, codes, periods []string) (found []dao.Counter, _ error) {
	defer s.lock()()
	for _, c := range s.tables.periods {
		if slices.Contains(codes, c.Code) && slices.Contains(periods, c.Period) {
			found = append(found, c)
		}
	}
	return found, nil
}

func (s *Store) bars(fence string) bool {
	return s.tables.settings.Fence != fence && s.tables.settings.Fence != dao.PlainFence(fence)
}

// SwapMaxID implements dao.Sequences.
func (s *Store) SwapMaxID(_ context.Context, fence string, old dao.Counter, maxID int64, hint dao.Hint) error {
	defer s.lock()()
	c := s.counter(old.Code, old.Period)
	outdated := old.Period != "" && old.Generation != s.tables.bizs[old.Code].Generation
	outdated = outdated || s.parentChanged(old)
	if c.MaxID != old.MaxID || c.Version != old.Version || outdated || s.bars(fence) {
		return dao.ErrConflict
	}
	s.write(c, maxID, hint)
	return nil
}

// Increment implements dao.Sequences.
func (s *Store) Increment(_ context.Context, fence string, by dao.Increment) (int64, error) {
	defer s.lock()()
	c, row := s.counter(by.Code, by.Period), s.tables.bizs[by.Code]
	strides := max(c.MaxID, by.Above) / by.Stride
	live := row.Generation == by.Generation && !row.Halted && !row.Deleted && row.Ceiling >= by.Ceiling && !s.parentChanged(by.Counter)
	if c.Version == dao.Absent || !live || strides > by.Ceiling/by.Stride-by.N || s.bars(fence) {
		return 0, dao.ErrConflict
	}
	s.write(c, (strides+by.N)*by.Stride, by.Hint)
	return (strides + by.N) * by.Stride, nil
}

func (s *Store) parentChanged(c dao.Counter) bool {
	parent := s.tables.bizs[c.Parent]
	return c.Parent != "" && (parent.Generation != c.ParentGeneration || parent.Deleted)
}

// AddSeries implements dao.Sequences.
func (s *Store) AddSeries(_ context.Context, fence string, rows []dao.Biz, most int64) error {
	defer s.lock()()
	full := s.tables.bizs[rows[0].Parent].SeriesCount+int64(len(rows)) > most
	changed := func(row dao.Biz) bool {
		return s.counter(row.Code, "").Version != row.Version || s.parentChanged(row.Counter)
	}
	if slices.ContainsFunc(rows, changed) || full || s.bars(fence) {
		return dao.ErrConflict
	}
	for _, row := range rows {
		row.Version, row.ParentGeneration, row.UpdateTime = row.Version+1, 0, time.Now().UTC()
		s.tables.bizs[row.Code] = row
		s.countSeries(row.Parent, 1)
	}
	return nil
}

func (s *Store) countSeries(code string, by int64) {
	if parent, found := s.tables.bizs[code]; found {
		parent.SeriesCount, parent.Version = parent.SeriesCount+by, parent.Version+1
		s.tables.bizs[code] = parent
	}
}
