// Package witness is the second record of the counters: in etcd, or for the embedded store in a second file.
// A database that has forgotten something is caught and healed by it.
//
// raise.go takes each range before it is used (rules S6 and V2). record.go takes lifts and whole tables (V3),
// space.go keeps etcd from filling (V5), and embedded.go joins the file to the registry (V6).
package witness

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// Witness reads and writes one deployment's record. Its errors are service.Failures.
type Witness struct {
	store   dao.Witness
	failing atomic.Bool  // a range was lost, and no write has succeeded since
	keys    atomic.Int64 // as Tend last counted them
}

// New is the witness in a store.
func New(store dao.Witness) *Witness { return &Witness{store: store} }

func unavailable(err error) error { return service.Unavailable("the witness", err) }

// read takes any number of keys. Each call of the store has a time limit of its own.
func read[T any](ctx context.Context, w *Witness, keys []string, parse func(dao.Entry) (T, error)) (values []T, _ error) {
	for chunk := range slices.Chunk(keys, dao.MaxEntries) {
		entries, err := service.Bounded(ctx, func(ctx context.Context) ([]dao.Entry, error) { return w.store.Entries(ctx, chunk...) })
		if err != nil {
			return nil, unavailable(err)
		}
		parsed, err := parseAll(entries, parse)
		if err != nil {
			return nil, err
		}
		values = append(values, parsed...)
	}
	return values, nil
}

func scan[T any](ctx context.Context, w *Witness, prefix, after string, parse func(dao.Entry) (T, error)) ([]T, error) {
	entries, err := w.store.Scan(ctx, prefix, after, service.PageSize)
	if err != nil {
		return nil, unavailable(err)
	}
	return parseAll(entries, parse)
}

func parseAll[T any](entries []dao.Entry, parse func(dao.Entry) (T, error)) (values []T, err error) {
	values = make([]T, len(entries))
	for i, e := range entries {
		values[i], err = parse(e)
		if err != nil {
			return nil, unavailable(err)
		}
	}
	return values, nil
}

// Tops is a page of the counters that come after one, for service.Pages.
func (w *Witness) Tops(ctx context.Context, after Top) ([]Top, error) {
	return scan(ctx, w, topPrefix, after.String(), parseTop)
}

// Outputs is a page of the bizs that have an Output, without their Marks.
func (w *Witness) Outputs(ctx context.Context, after Biz) ([]Biz, error) {
	return scan(ctx, w, outputPrefix, after.Code, parseOutput)
}

// Marks is a page of the bizs that have Marks, without their Output.
func (w *Witness) Marks(ctx context.Context, after Biz) ([]Biz, error) {
	return scan(ctx, w, marksPrefix, after.Code, parseMarks)
}

// Behind keeps those of some tops that the witness has less for.
func (w *Witness) Behind(ctx context.Context, tops []Top) (behind []Top, _ error) {
	keys := make([]string, len(tops))
	for i, top := range tops {
		keys[i] = topKey(top.Key)
	}
	known, err := read(ctx, w, keys, parseTop)
	for i := range known {
		if known[i].MaxID < tops[i].MaxID {
			behind = append(behind, tops[i])
		}
	}
	return behind, err
}

// OutputsOf has the hash of each of some codes, or an empty text.
func (w *Witness) OutputsOf(ctx context.Context, codes ...string) ([]string, error) {
	keys := make([]string, len(codes))
	for i, code := range codes {
		keys[i] = outputPrefix + code
	}
	return read(ctx, w, keys, func(e dao.Entry) (string, error) { return e.Value, nil })
}

// IsEmpty reports whether no counter has a top.
func (w *Witness) IsEmpty(ctx context.Context) (bool, error) {
	entries, err := w.store.Scan(ctx, topPrefix, "", 1)
	return len(entries) == 0, unavailable(err)
}
