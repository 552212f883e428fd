package deployment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
)

// This file keeps rule R5: floors come from the database's clock, and that database knows of every
// window which such a floor would not cover.
const (
	// maxSkew is how far the clock of a command's host may be from the database's.
	maxSkew = time.Minute
	// windowSlack is how far a window may pass the horizon before the database must be told.
	windowSlack = time.Second
	// clockLife is how long a node goes by one reading of the database's clock.
	clockLife = 30 * time.Second
	// noteTimeout leaves most of a heartbeat's time for the registry.
	noteTimeout = time.Second
)

// storeClock is a reading of the database's clock, and when it arrived.
type storeClock struct {
	ms int64
	at time.Time
}

func (g *Guard) readClock(ctx context.Context) error {
	ms, err := g.cfg.Databases[0].Now(ctx)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.clock = storeClock{ms, time.Now()}
	return nil
}

func (g *Guard) clockIsOld() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Since(g.clock.at) > clockLife
}

// StoreNow is the database's time in Unix milliseconds, or a little less. It does not wait, and means
// nothing until Fence has succeeded.
func (g *Guard) StoreNow() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.clock.ms + time.Since(g.clock.at).Milliseconds()
}

// EarlierNow is the earlier of the database's time and this machine's, so that one wrong clock makes nothing seem old.
func (g *Guard) EarlierNow() int64 { return min(g.StoreNow(), g.cfg.Clock.Now().UnixMilli()) }

// checkClock refuses a host whose clock is far from the database's. One of the two is wrong, and a floor
// from the wrong one would either cover too little, or stop IDs for a long time.
func checkClock(host, database int64) error {
	if (time.Duration(host-database) * time.Millisecond).Abs() <= maxSkew {
		return nil
	}
	return service.Invalid("this host's clock says %s, and the database's says %s; correct the one that is wrong, or use another host",
		clock.Format(host), clock.Format(database))
}

// coveredUntil is the latest end of a window that a floor for a lost registry would cover.
func coveredUntil(storeNow int64, horizon time.Duration) int64 {
	return storeNow + (horizon + windowSlack).Milliseconds()
}

// VouchForWindow records a worker's window in the database, if it ends beyond the horizon by the database's
// clock. It returns the time up to which the worker may reserve, and if that is less than until, the cause.
func (g *Guard) VouchForWindow(ctx context.Context, worker, until int64) (int64, error) {
	now := g.StoreNow()
	covered := coveredUntil(now, g.cfg.Horizon)
	if until <= covered || !g.cfg.Location.InEtcd() {
		return until, nil
	}
	ctx, cancel := context.WithTimeout(ctx, noteTimeout)
	defer cancel()
	err := editNotes(ctx, g.cfg.Databases[0], func(notes *dao.Notes) { addWindows(notes, now, map[int64]int64{worker: until}) })
	if err != nil {
		return covered, &service.Failure{Kind: service.ErrStoreUnavailable, Cause: err,
			Detail: "this node's clock is ahead of the database's, which cannot be told so now; try another node"}
	}
	return until, nil
}

// noteFarWindows records the windows that the notes lack, as after a restore.
func (g *Guard) noteFarWindows(ctx context.Context) {
	if !g.cfg.Location.InEtcd() {
		return
	}
	for failures := 1; ; failures++ {
		roster, err := service.Bounded(ctx, g.cfg.Registry.Roster)
		now := g.StoreNow()
		if far := farWindows(roster.Workers, coveredUntil(now, g.cfg.Horizon)); len(far) > 0 {
			err = editNotes(ctx, g.cfg.Databases[0], func(notes *dao.Notes) { addWindows(notes, now, far) })
		}
		if err == nil || service.Sleep(ctx, g.cfg.Random.Backoff(failures, time.Minute)) != nil {
			return
		}
	}
}

func farWindows(workers []dao.Worker, covered int64) map[int64]int64 {
	far := map[int64]int64{}
	for _, w := range workers {
		if w.ReservedUntil > covered {
			far[w.ID] = w.ReservedUntil
		}
	}
	return far
}

// addWindows also forgets those that have passed, so there is at most one for each worker ID.
func addWindows(notes *dao.Notes, now int64, windows map[int64]int64) {
	if notes.Windows == nil {
		notes.Windows = map[int64]int64{}
	}
	maps.DeleteFunc(notes.Windows, func(_, until int64) bool { return until < now })
	for worker, until := range windows {
		notes.Windows[worker] = max(notes.Windows[worker], until)
	}
}

func editNotes(ctx context.Context, db dao.SettingsStore, edit func(*dao.Notes)) error {
	for {
		notes, err := service.Bounded(ctx, db.Notes)
		if err != nil {
			return err
		}
		edit(&notes)
		err = service.Do(ctx, func(ctx context.Context) error { return db.SwapNotes(ctx, notes) })
		if !errors.Is(err, dao.ErrConflict) {
			return err
		}
	}
}

func formatWindows(windows map[int64]int64, after int64) (lines []string) {
	for _, worker := range slices.Sorted(maps.Keys(windows)) {
		if until := windows[worker]; until > after {
			lines = append(lines, fmt.Sprintf("Worker ID %d stays reserved until %s, since its node's clock was ahead.", worker, clock.Format(until)))
		}
	}
	return lines
}
