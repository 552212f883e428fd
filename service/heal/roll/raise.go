package roll

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

const (
	swapsAtOnce = 4
	// pageTimeout bounds the change of one page of rows.
	pageTimeout = 30 * time.Second
	// maxRounds bounds the tries at a page whose rows others are raising too.
	maxRounds = 8
)

// findings is what a process has learnt by raising the database.
type findings struct {
	behind   bool  // it had lost a write
	earliest int64 // the lowest top.at of those
	written  int64 // the latest time at which one of those rows was written, before the loss
}

func (f *findings) add(lost top, row dao.Biz) {
	if !f.behind || lost.at < f.earliest {
		f.earliest = lost.at
	}
	f.behind, f.written = true, max(f.written, row.UpdateTime.UnixMilli())
}

// raiseAll makes the database cover every top, floor and window that the process remembers. No write may count meanwhile.
func (m *member) raiseAll(ctx context.Context, seen dao.Sighting) error {
	m.gate.mu.Lock()
	tops, proved := m.gate.tops(), m.gate.proved
	m.gate.answers, m.gate.proved = m.gate.answers+1, false
	m.gate.mu.Unlock()
	slices.SortFunc(tops, byKey)

	latest := top{at: m.nextRevision(seen)}
	if proved {
		m.findings.add(latest, dao.Biz{})
	}
	for _, c := range m.gate.claims(seen.Now) {
		behind, err := m.restoreWorker(ctx, c.Worker)
		if behind {
			m.findings.add(latest, dao.Biz{})
		}
		if err != nil {
			return err
		}
	}
	for page := range slices.Chunk(tops, service.PageSize) {
		if err := m.raisePage(dao.FromPrimary(ctx), page); err != nil {
			return err
		}
		if err := m.showProgress(ctx, seen); err != nil {
			return err
		}
	}
	return nil
}

// showProgress keeps the others from taking a process that has much to raise for absent.
func (m *member) showProgress(ctx context.Context, before dao.Sighting) error {
	if time.Since(m.beatAt) < m.cfg.Heartbeat || find(&before.Roll, m.id) == nil {
		return nil
	}
	seen, err := m.lookAgain(ctx, before)
	if err == nil {
		_ = m.write(ctx, seen, edited(seen.Roll)) // the next page tries again
	}
	return err
}

// lags is what the database lacks of one page of tops.
type lags struct {
	swaps   []swap
	periods []dao.Counter
	rows    map[string]biz.Raise // that are missing, or lack a floor
	missing []string
}

type swap struct {
	old   dao.Counter
	maxID int64
}

// raisePage ends only with a read that finds nothing behind.
func (m *member) raisePage(ctx context.Context, page []top) error {
	for range maxRounds {
		found, err := m.findLags(ctx, page)
		if err != nil || len(found.swaps)+len(found.periods)+len(found.rows) == 0 {
			return err
		}
		if err := m.lift(ctx, found); err != nil {
			return err
		}
	}
	return dao.ErrConflict
}

func (m *member) findLags(ctx context.Context, page []top) (lags, error) {
	rows, periods, err := m.read(ctx, page)
	if err != nil {
		return lags{}, err
	}
	found := lags{rows: map[string]biz.Raise{}}
	for _, t := range page {
		row, hasRow := rows[t.Code]
		count := row.MaxID
		if t.Period != "" {
			count = periods[t.Key]
		}
		floorEnded := biz.HasSeries(row) && row.Generation > t.generation
		lacksFloor := biz.LacksFloor(row, t.floor) && !floorEnded
		isLost := !hasRow && m.stripe == 0
		if count >= t.maxID && !lacksFloor && !isLost {
			continue
		}
		m.findings.add(t, row)
		if isLost {
			found.missing = append(found.missing, t.Code)
		}
		switch raise := found.rows[t.Code]; {
		case t.Period != "":
			found.periods = append(found.periods, dao.Counter{Code: t.Code, Period: t.Period, MaxID: t.maxID})
			if !hasRow {
				found.rows[t.Code] = raise
			}
		case lacksFloor || isLost:
			found.rows[t.Code] = biz.Raise{To: t.maxID, Floor: t.floor}
		case !hasRow:
			found.swaps = append(found.swaps, swap{biz.Missing(t.Code).Counter, t.maxID})
		default:
			row.Parent = "" // whose generation a raise need not compare
			found.swaps = append(found.swaps, swap{row.Counter, t.maxID})
		}
	}
	return found, nil
}

func (m *member) read(ctx context.Context, page []top) (rows map[string]dao.Biz, periods map[dao.Key]int64, err error) {
	var codes, dated, texts []string
	for _, t := range page {
		codes = append(codes, t.Code)
		if t.Period != "" {
			dated, texts = append(dated, t.Code), append(texts, t.Period)
		}
	}
	rows, err = service.ReadBizs(ctx, m.db, slices.Compact(codes))
	if err != nil || len(dated) == 0 {
		return rows, nil, err
	}
	slices.Sort(texts)
	counters, err := service.Bounded(ctx, func(ctx context.Context) ([]dao.Counter, error) {
		return m.db.PeriodsOf(ctx, slices.Compact(dated), slices.Compact(texts))
	})
	periods = make(map[dao.Key]int64, len(counters))
	for _, c := range counters {
		periods[c.Key()] = c.MaxID
	}
	return rows, periods, err
}

// lift leaves the ranges that nodes hold as they are, unless it repeats a lift that had outdated them.
func (m *member) lift(ctx context.Context, found lags) error {
	fence, err := m.cfg.Gate.StripeFence(ctx, m.stripe)
	if err != nil {
		return err
	}
	var swaps errgroup.Group
	swaps.SetLimit(swapsAtOnce)
	for _, s := range found.swaps {
		swaps.Go(func() error {
			err := service.Do(ctx, func(ctx context.Context) error { return m.db.SwapMaxID(ctx, fence, s.old, s.maxID, dao.Hint{}) })
			if errors.Is(err, dao.ErrConflict) { // the next round looks again
				return nil
			}
			return err
		})
	}
	if err := swaps.Wait(); err != nil || len(found.rows)+len(found.periods) == 0 {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	if m.stripe == 0 { // whose loop is the one that has them
		m.lost.Add(found.missing)
	}
	in := biz.Inputs{DropToken: m.cfg.Random.Number()}
	return m.db.ChangeAll(ctx, slices.Sorted(maps.Keys(found.rows)), func(old dao.Biz, hasRow bool) (dao.Biz, error) {
		return biz.Apply(old, hasRow, found.rows[old.Code], in)
	}, found.periods)
}
