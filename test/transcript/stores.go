package transcript

import (
	"context"
	"errors"
	"strings"

	"github.com/idmint/idmint/dao"
)

// database writes each write to the transcript. It can lose a reply, or let a rival come first.
type database struct {
	dao.Sequences
	*scene
	stripe int
}

func (d database) wrote(c dao.Counter, err error, format string, args ...any) error {
	if d.losesReply {
		d.losesReply, err = false, errors.New("the reply was lost")
	}
	d.note(err, "database: %s "+format, append([]any{dao.Key{Code: c.Code, Period: c.Period, Stripe: d.stripe}}, args...)...)
	return err
}

func (d database) SwapMaxID(ctx context.Context, fence string, old dao.Counter, maxID int64, hint dao.Hint) error {
	if rival := d.rival; rival != nil {
		d.rival = nil
		rival()
	}
	return d.wrote(old, d.Sequences.SwapMaxID(ctx, fence, old, maxID, hint), "from %d to %d", old.MaxID, maxID)
}

func (d database) Increment(ctx context.Context, fence string, by dao.Increment) (int64, error) {
	last, err := d.Sequences.Increment(ctx, fence, by)
	return last, d.wrote(by.Counter, err, "up by %d", by.N)
}

func (d database) AddSeries(ctx context.Context, fence string, rows []dao.Biz, most int64) error {
	return d.wrote(rows[0].Counter, d.Sequences.AddSeries(ctx, fence, rows, most), "gets its row")
}

func (d database) Change(ctx context.Context, code string, edit dao.Edit) (dao.Biz, error) {
	row, err := d.Sequences.Change(ctx, code, edit)
	return row, d.wrote(row.Counter, err, "is now %s", describe(row))
}

// record does the same for the witness.
type record struct {
	dao.Witness
	*scene
}

func (r record) Apply(ctx context.Context, identity string, w dao.Write) (int64, error) {
	revision, err := r.Witness.Apply(ctx, identity, w)
	for _, put := range w.Put {
		if key, isTop := strings.CutPrefix(put.Key, "witness/"); isTop {
			r.note(err, "witness:  %s to %s", key, strings.TrimLeft(put.Value, "0"))
		} else {
			r.note(err, "witness:  %s", put.Key)
		}
	}
	return revision, err
}
