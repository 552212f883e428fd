package witness

import (
	"context"
	"errors"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// turnWait is how long a strict range waits for the one before it, whose node may have died (rule V2).
const turnWait = time.Second

// Reading is what the witness knew of one counter at one instant.
type Reading struct {
	Top
	Parent string // the biz, if the counter is of a series
	Marks         // of both

	outputs  [2]string       // the hashes of the counter's code, and of its parent
	revision int64           // of the top
	marksAt  []dao.Condition // hold while the marks are as they were read
}

// IsNew reports whether the counter has no key yet.
func (r Reading) IsNew() bool { return r.revision == 0 }

// Outputs are the hashes of the counter's code, and of its parent. Either may be empty.
func (r Reading) Outputs() (own, parents string) { return r.outputs[0], r.outputs[1] }

// Read reads all that a reservation must know. parent is empty unless the counter is of a series.
func (w *Witness) Read(ctx context.Context, c dao.Key, parent string) (Reading, error) {
	keys := []string{topKey(c), outputPrefix + c.Code, marksPrefix + c.Code}
	if parent != "" {
		keys = append(keys, outputPrefix+parent, marksPrefix+parent)
	}
	entries, err := w.store.Entries(ctx, keys...)
	if err != nil {
		return Reading{}, unavailable(err)
	}
	top, err := parseTop(entries[0])
	r := Reading{Top: Top{c, top.MaxID}, Parent: parent, revision: entries[0].Revision}
	for i := 1; i < len(entries) && err == nil; i += 2 {
		var b Biz
		b, err = parseMarks(entries[i+1])
		r.outputs[i/2] = entries[i].Value
		r.Marks = r.Join(b.Marks)
		r.marksAt = append(r.marksAt, unchanged(entries[i+1]))
	}
	return r, unavailable(err)
}

// Claim is a range that the database has acknowledged.
type Claim struct {
	dao.Range
	// After is where the range before this one ended, if that may still be on its way here. Otherwise it is 0.
	After  int64
	Period string // as the marks write it, which may have changed since they were read
	// Unchecked takes the range wherever it lies, for a witness that does not have every top yet (rule V1).
	Unchecked bool
}

// Ready fails if the witness has lost a range, and still takes no write. Reserving only after it means that
// an outage, or a full etcd, costs each counter at most the range that was under way (rule V2).
func (w *Witness) Ready(ctx context.Context, identity string) error {
	if !w.failing.Load() {
		return nil
	}
	_, err := w.store.Apply(ctx, identity, dao.Write{Put: []dao.Entry{{Key: probeKey}}})
	if err == nil {
		w.failing.Store(false)
	}
	return unavailable(err)
}

// Raise makes the end of a range the counter's top, if the range lies wholly above the last one (rule S6).
// Otherwise it fails with dao.ErrConflict. known is any earlier reading, and the result is the latest.
func (w *Witness) Raise(ctx context.Context, identity string, known Reading, claim Claim) (Reading, error) {
	// The numbers are spent by now, so a caller that is in a hurry does not give up on them.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), service.StoreTimeout)
	defer cancel()
	known, err := w.raise(ctx, identity, known, claim)
	if err != nil && !errors.Is(err, dao.ErrConflict) {
		w.failing.Store(true)
	}
	return known, unavailable(err)
}

func (w *Witness) raise(ctx context.Context, identity string, known Reading, claim Claim) (Reading, error) {
	bound := claim.First
	if claim.Unchecked {
		bound = claim.Last
	}
	for giveUp := time.Now().Add(turnWait); ; {
		revision, err := w.store.Apply(ctx, identity, dao.Write{
			If:  append([]dao.Condition{known.topWithin(claim.After, bound)}, known.marksAt...),
			Put: []dao.Entry{{Key: topKey(known.Key), Value: padded(claim.Last)}},
		})
		if err == nil {
			known.MaxID, known.revision = claim.Last, revision
			return known, nil
		}
		if !errors.Is(err, dao.ErrConflict) {
			return known, err // which is never read back, since another node may have written the same top
		}
		known, err = w.awaitTop(ctx, known, claim.After, giveUp)
		switch {
		case err != nil:
			return known, err
		case known.MaxID >= bound && claim.Unchecked:
			known.revision = -1 // it is another node's, so nothing can be given back
			return known, nil
		case known.MaxID >= bound || claim.First <= known.In(claim.Period) || known.Closes(claim.Period):
			return known, dao.ErrConflict
		}
		claim.After = min(claim.After, known.MaxID)
	}
}

// topWithin holds while the top is at least from, and below bound.
func (r Reading) topWithin(from, bound int64) dao.Condition {
	switch {
	case from > 0:
		return dao.Condition{Key: topKey(r.Key), Above: padded(from - 1), Below: padded(bound)}
	case r.IsNew():
		return dao.Condition{Key: topKey(r.Key)}
	}
	return dao.Condition{Key: topKey(r.Key), Below: padded(bound)}
}

// awaitTop reads until the top has reached a number, or a time has come.
func (w *Witness) awaitTop(ctx context.Context, known Reading, wanted int64, giveUp time.Time) (Reading, error) {
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		latest, err := w.Read(ctx, known.Key, known.Parent)
		if err != nil {
			return known, err
		}
		if latest.MaxID >= wanted || time.Now().After(giveUp) {
			return latest, nil
		}
		_ = service.Sleep(ctx, pause) // once ctx has ended, the read fails
	}
}

// Revision is that of the write that a successful Raise made.
func (r Reading) Revision() int64 { return r.revision }

// Lower gives back the end of a range, if nobody has written the top since the revision that it left (rule V2).
// Otherwise it fails with dao.ErrConflict.
func (w *Witness) Lower(ctx context.Context, identity string, c dao.Key, revision, to int64) error {
	_, err := w.store.Apply(ctx, identity, dao.Write{
		If:  []dao.Condition{{Key: topKey(c), Revision: revision}},
		Put: []dao.Entry{{Key: topKey(c), Value: padded(to)}},
	})
	return unavailable(err)
}
