// Package segment hands out a biz's numbers from ranges that were first reserved in the database.
// reserver.go reserves, and keeps rules S1 to S3, S5 and S6. buffer.go hands out, and keeps S4 and
// its half of S7. refill.go keeps the next range ready.
package segment

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
)

// Gate says under which settings this node may write (rules A1 and A2).
type Gate interface {
	Stamp(context.Context) (string, error)
	Identity(context.Context) (string, error)
}

// Config is what all bizs of a node share.
type Config struct {
	Store   dao.Sequences
	Witness dao.Witness // nil when the witness is off
	Gate    Gate
	Cover   time.Duration // how long one reservation should last
	Random  service.Random
	Alarms  *alarm.Board
}

// reservation is an acknowledged range, with the row as that write left it.
type reservation struct {
	dao.Range
	row dao.Biz
}

// reserver reserves the ranges of one biz.
//
//  1. A range is the numbers between the max_id that a compare-and-set found and the one that it
//     wrote, so two ranges of one database never overlap (S1).
//  2. Only an acknowledged write yields a range. Any error forgets the attempt (S2).
//  3. max_id is never raised past the ceiling, so it cannot wrap (S3).
//  4. high outlives every range, and exposes a database that went back in time (S5).
//  5. With the witness, the top of a range is in etcd before the range is used (S6).
type reserver struct {
	cfg  *Config
	code string

	high      atomic.Int64  // the top of the last range that the database acknowledged
	rewound   atomic.Bool   // the alarm is on
	contended time.Duration // how long a try took, if the last reservation met a rival
}

// reserve retries lost races until ctx ends. size sees each fresh row, and says how much to reserve.
// Calls must not overlap.
func (r *reserver) reserve(ctx context.Context, size func(dao.Biz) int64) (reservation, error) {
	// The jitter is widest before a first try and narrows with each loss. A node that has just won
	// therefore yields to those that have waited longest, and none starves.
	span := r.contended
	for losses := time.Duration(0); ; losses++ {
		if span > 0 {
			if err := service.Sleep(ctx, r.cfg.Random.Within(4*span/(losses+1))); err != nil {
				return reservation{}, service.Unavailable("the database", err)
			}
		}
		began := time.Now()
		got, err := r.try(ctx, size)
		if !errors.Is(err, dao.ErrConflict) {
			r.contended = 0
			if losses > 0 {
				r.contended = span
			}
			return got, err
		}
		span = min(max(time.Since(began), 100*time.Microsecond), 25*time.Millisecond)
	}
}

func (r *reserver) try(ctx context.Context, size func(dao.Biz) int64) (reservation, error) {
	stamp, err := r.cfg.Gate.Stamp(ctx)
	if err != nil {
		return reservation{}, err
	}
	identity, top, err := r.witnessTop(ctx)
	if err != nil {
		return reservation{}, err
	}
	row, err := r.read(ctx, top)
	if err != nil {
		return reservation{}, err
	}
	n := size(row)
	if err := Refusal(row); err != nil {
		return reservation{}, err
	}
	// Starting above the witness lifts max_id and reserves in one write.
	from := max(row.MaxID, top, r.high.Load())
	if from >= row.Ceiling {
		return reservation{}, Exhausted(row)
	}
	got := reservation{dao.Range{First: from + 1, Last: from + min(n, row.Ceiling-from), Stride: 1}, row}
	if err := r.cfg.Store.SwapMaxID(ctx, stamp, row.Counter, got.Last); err != nil {
		return reservation{}, service.Unavailable("the database", err)
	}
	r.high.Store(got.Last)
	got.row.MaxID, got.row.Version = got.Last, row.Version+1

	if r.cfg.Witness != nil {
		if err := r.cfg.Witness.RaiseTop(ctx, identity, r.code, got.Range); err != nil {
			return reservation{}, service.Unavailable("the witness in etcd", err)
		}
	}
	return got, nil
}

func (r *reserver) witnessTop(ctx context.Context) (identity string, top int64, err error) {
	if r.cfg.Witness == nil {
		return "", 0, nil
	}
	if identity, err = r.cfg.Gate.Identity(ctx); err != nil {
		return "", 0, err
	}
	top, err = r.cfg.Witness.Top(ctx, r.code)
	return identity, top, service.Unavailable("the witness in etcd", err)
}

// read fetches the row, and checks it against what was acknowledged before the read was sent: by the
// database to this node, or by the witness (rule S5). A missing row reads as a tombstone at 0.
func (r *reserver) read(ctx context.Context, top int64) (dao.Biz, error) {
	known := max(r.high.Load(), top)
	rows, err := r.cfg.Store.Bizs(ctx, r.code)
	if err != nil {
		return dao.Biz{}, service.Unavailable("the database", err)
	}
	row := dao.Biz{Counter: dao.Counter{Code: r.code}, Deleted: true}
	if len(rows) > 0 {
		row = rows[0]
	}
	if max(row.MaxID, 0) >= known {
		if r.rewound.Swap(false) {
			r.cfg.Alarms.Set(alarm.Rewound, r.code, nil)
		}
		return row, nil
	}

	found, outcome := row.MaxID, "the witness lifts it"
	switch {
	case len(rows) == 0: // Writing a row here could collide with a restore that is still loading.
		outcome = "its row is gone, so create it again with a max_id above all that it issued"
	case r.cfg.Witness == nil:
		outcome = "it is halted until max_id is lifted above all that it issued"
		if row.RewoundFrom < known {
			row, err = r.halt(ctx, known)
		}
	}
	if !errors.Is(err, dao.ErrConflict) {
		r.rewound.Store(true)
		r.cfg.Alarms.Set(alarm.Rewound, r.code, fmt.Errorf("the database went back in time: biz %q has max_id %d, but %d was reserved before; %s",
			r.code, found, known, outcome))
	}
	return row, err
}

// halt stops the biz on all nodes, if the row is still too low inside a write. After a failover, the
// read may have come over an old connection to a server that is no longer the primary.
func (r *reserver) halt(ctx context.Context, known int64) (dao.Biz, error) {
	row, err := r.cfg.Store.Change(ctx, r.code, func(row dao.Biz, found bool) (dao.Biz, error) {
		if !found || row.MaxID >= known {
			return row, dao.ErrConflict
		}
		row.Halted, row.RewoundFrom, row.DropGeneration = true, max(row.RewoundFrom, known), row.Generation+1
		return row, nil
	})
	return row, service.Unavailable("the database", err)
}

// Refusal says why a row issues nothing, if that is so.
func Refusal(row dao.Biz) error {
	switch {
	case row.Deleted:
		return Unknown(row.Code)
	case row.RewoundFrom > 0:
		return service.Fail(service.ErrHalted, "biz %q is halted because the database went back in time; an admin must lift its max_id", row.Code)
	case row.Halted:
		return service.Fail(service.ErrHalted, `biz %q is halted; an admin can resume it with {"halted":false}`, row.Code)
	}
	return Unsupported(row)
}

// Unsupported refuses a row that uses a feature which this build does not know (rule A3).
func Unsupported(row dao.Biz) error {
	if row.Mode != dao.ModeSegment || row.Features != "" {
		return service.Fail(service.ErrUnsupported, "biz %q has mode %q and features %q, which this node does not know; upgrade it, or try another node",
			row.Code, row.Mode, row.Features)
	}
	return nil
}

// Exhausted is the error for a row that has reached its ceiling.
func Exhausted(row dao.Biz) error {
	return service.Fail(service.ErrExhausted, "biz %q has too few IDs left below its ceiling of %d; ask for fewer, or raise the ceiling", row.Code, row.Ceiling)
}

// Unknown is the error for a code with no live row.
func Unknown(code string) error {
	return service.Fail(service.ErrUnknownBiz, "there is no biz %q; create it with POST /admin/biz", code)
}
