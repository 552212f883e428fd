package heal

import (
	"context"
	"fmt"
	"time"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
)

const (
	passEvery = time.Hour
	// settle is the pause between two looks at a difference. By then a range that was on its way to the witness
	// has arrived, and a table that a dump was filling has its rows.
	settle = 250 * time.Millisecond
)

// sweep keeps the database and the witness from staying behind each other. No ID waits for it, since each reservation
// looks at both. It is for the counters that are idle, which would otherwise have only one record left.
//
// It makes passes at the start, after each Wake, and every hour. database.go lifts the database to the witness,
// witness.go the witness to the database, and close.go closes old periods.
func (h *Healer) sweep(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		h.sweeping.Store(true)
		done, err := h.pass(ctx)
		h.sweeping.Store(false)
		pause := settle
		if err != nil {
			failures++
			pause = poll + h.cfg.Random.Backoff(failures, 10*poll)
		} else {
			failures = 0
		}
		if done {
			h.idle(ctx)
		}
		_ = service.Sleep(ctx, pause)
	}
}

// pass is done if it found nothing left to do.
func (h *Healer) pass(ctx context.Context) (done bool, err error) {
	identity, err := h.cfg.Gate.Identity(ctx) // another registry's tops mean nothing here
	if err != nil {
		return false, err
	}
	if !h.cfg.Gate.Vouches() || h.cfg.Gate.Outage() != nil {
		return false, nil
	}
	records := Records{Stripes: h.cfg.Stripes, Witness: h.cfg.Witness, Identity: identity, Now: h.cfg.EarlierNow(), Live: true}
	// The witness knows only our part of Leaf's or Tinyid's table, and a lift to that would hide a rewind.
	if !h.cfg.Table.Foreign() {
		lifting := &lifting{Records: records, gate: h.cfg.Gate, random: h.cfg.Random}
		err := lifting.run(ctx)
		if lifting.behind > 0 {
			h.cfg.Alarms.Set(alarm.Rewound, "", fmt.Errorf("the database went back in time: counters behind the witness: %d; this node lifts them", lifting.behind))
		}
		if err != nil || lifting.behind > 0 || lifting.closed {
			return false, err
		}
		h.cfg.Alarms.Set(alarm.Rewound, "", nil)
		h.lost.set(lifting.lost)
	}
	err = records.recordRows(ctx)
	return err == nil, err
}

// idle waits until the next pass is due.
func (h *Healer) idle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, passEvery+h.cfg.Random.Within(passEvery/10))
	defer cancel()
	for {
		var look <-chan time.Time
		if len(h.lost.codes) > 0 {
			look = time.After(poll)
		}
		select {
		case <-h.wake:
			return
		case <-ctx.Done():
			return
		case <-look:
		}
		if h.cfg.Gate.Outage() == nil {
			h.lost.Review(ctx)
		}
		if len(h.lost.codes) == 0 { // a pass must look for more
			return
		}
	}
}
