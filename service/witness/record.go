package witness

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// writesAtOnce lets etcd flush several of them together.
const writesAtOnce = 4

// edit says what a key should become. It may be asked again, if another writer came first.
type edit struct {
	key  string
	next func(stored dao.Entry) (value string, write bool, err error)
}

// Record raises tops and marks, and pins outputs. It lowers and replaces nothing. After an error, it may have written some.
func (w *Witness) Record(ctx context.Context, identity string, bizs []Biz, tops []Top) error {
	var edits []edit
	for _, b := range joined(bizs) {
		if b.Output != "" {
			edits = append(edits, pin(b))
		}
		if b.Marks != (Marks{}) {
			edits = append(edits, editMarks(b.Code, b.Join))
		}
	}
	for _, top := range tops {
		edits = append(edits, raiseTop(top))
	}
	return w.editAll(ctx, identity, edits)
}

// joined has each code once, since a write may not name a key twice.
func joined(bizs []Biz) (distinct []Biz) {
	places := make(map[string]int, len(bizs))
	for _, b := range bizs {
		i, seen := places[b.Code]
		if !seen {
			places[b.Code], distinct = len(distinct), append(distinct, b)
			continue
		}
		distinct[i].Marks = distinct[i].Join(b.Marks)
		distinct[i].Output = cmp.Or(distinct[i].Output, b.Output)
	}
	return distinct
}

// EndFloor forgets the floor of a biz with series, unless that has been raised above one.
func (w *Witness) EndFloor(ctx context.Context, identity, code string, floor dao.Floor) error {
	return w.editAll(ctx, identity, []edit{editMarks(code, func(stored Marks) Marks {
		if floor.Join(stored.Floor) == floor {
			stored.Floor = dao.Floor{}
		}
		return stored
	})})
}

func pin(b Biz) edit {
	return edit{outputPrefix + b.Code, func(stored dao.Entry) (string, bool, error) { return b.Output, stored.Revision == 0, nil }}
}

func editMarks(code string, change func(Marks) Marks) edit {
	return edit{marksPrefix + code, func(stored dao.Entry) (string, bool, error) {
		old, err := parseMarks(stored)
		next := change(old.Marks)
		return encode(next), next != old.Marks, err
	}}
}

// raiseTop writes even a top that is high enough, unless another writer does so first. That keeps a node
// from giving back numbers which are now said to be taken.
func raiseTop(top Top) edit {
	firstSeen := int64(-1)
	return edit{topKey(top.Key), func(stored dao.Entry) (string, bool, error) {
		old, err := parseTop(stored)
		if firstSeen < 0 {
			firstSeen = stored.Revision
		}
		return padded(max(old.MaxID, top.MaxID)), old.MaxID < top.MaxID || stored.Revision == firstSeen, err
	}}
}

func (w *Witness) editAll(ctx context.Context, identity string, edits []edit) error {
	return inChunks(ctx, edits, func(ctx context.Context, chunk []edit) error {
		for {
			err := service.Do(ctx, func(ctx context.Context) error { return w.editOnce(ctx, identity, chunk) })
			if !errors.Is(err, dao.ErrConflict) {
				return err
			}
		}
	})
}

func (w *Witness) editOnce(ctx context.Context, identity string, edits []edit) error {
	keys := make([]string, len(edits))
	for i, e := range edits {
		keys[i] = e.key
	}
	stored, err := w.store.Entries(ctx, keys...)
	if err != nil {
		return err
	}
	var write dao.Write
	for i, e := range edits {
		value, changes, err := e.next(stored[i])
		if err != nil {
			return err
		}
		if changes {
			write.If = append(write.If, unchanged(stored[i]))
			write.Put = append(write.Put, dao.Entry{Key: e.key, Value: value})
		}
	}
	if len(write.Put) == 0 {
		return nil
	}
	_, err = w.store.Apply(ctx, identity, write)
	return err
}

// Forget deletes the tops of closed periods, and the outputs of series, which their parent's stands for (rule V5).
func (w *Witness) Forget(ctx context.Context, identity string, closed []dao.Key, series []string) error {
	var keys []string
	for _, c := range closed {
		keys = append(keys, topKey(c))
	}
	for _, code := range series {
		keys = append(keys, outputPrefix+code)
	}
	return inChunks(ctx, keys, func(ctx context.Context, chunk []string) error {
		_, err := service.Bounded(ctx, func(ctx context.Context) (int64, error) {
			return w.store.Apply(ctx, identity, dao.Write{Delete: chunk})
		})
		return err
	})
}

func inChunks[T any](ctx context.Context, items []T, write func(context.Context, []T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writesAtOnce)
	for chunk := range slices.Chunk(items, dao.MaxEntries) {
		group.Go(func() error { return write(ctx, chunk) })
	}
	return unavailable(group.Wait())
}
