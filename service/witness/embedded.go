package witness

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// The keys that only the file has. In etcd, the registry itself outlives a restore of the database.
const (
	headerKey    = "header"
	windowPrefix = "worker/" // and a worker ID
)

// header is the part of dao.Header that is about the witness.
type header struct {
	Store    string `json:"store"`
	Witness  bool   `json:"witness"`
	GainedAt string `json:"gained_at,omitempty"`
	ExactFor string `json:"exact_for,omitempty"`
}

// window is the part of dao.Worker that IDs rest on.
type window struct {
	Owner string `json:"owner"`
	Until int64  `json:"reserved_until"`
}

// overtaken ends the owner of a record whose window the file has under another. No owner holds a space.
const overtaken = " overtaken"

// over is a record with all that the file knows. A restore may bring back an earlier owner, who must not take the
// later one's window for its own. So the record is then no longer shown as that owner's.
func (known window) over(w dao.Worker) dao.Worker {
	if known.Until > w.ReservedUntil && known.Owner != w.Owner {
		w.Owner += overtaken
	}
	w.ReservedUntil = max(w.ReservedUntil, known.Until)
	return w
}

// Embedded joins the embedded store's registry and its witness file, so that they act as etcd does (rule V6).
// The file keeps what a restore of the registry must not undo: whose witness it is, and each worker's window.
// A file that is missing or copied belongs to nobody.
type Embedded struct {
	dao.Registry
	dao.WitnessFile
}

// Roster implements dao.Registry.
func (e Embedded) Roster(ctx context.Context) (dao.Roster, error) {
	roster, err := e.Registry.Roster(ctx)
	if err != nil {
		return roster, err
	}
	h, err := e.header(ctx)
	if err != nil {
		return roster, err
	}
	roster.Header.Store, roster.Header.Witness, roster.Header.GainedAt = h.Store, h.Witness, h.GainedAt
	roster.Header.ExactFor = h.ExactFor

	list := func(ctx context.Context, after dao.Entry) ([]dao.Entry, error) {
		return e.Scan(ctx, windowPrefix, strings.TrimPrefix(after.Key, windowPrefix), service.PageSize)
	}
	err = service.Walk(ctx, list, func(entry dao.Entry) error {
		id, err := strconv.ParseInt(strings.TrimPrefix(entry.Key, windowPrefix), 10, 64)
		if err != nil {
			return malformed(entry, err)
		}
		i, found := slices.BinarySearchFunc(roster.Workers, id, func(w dao.Worker, id int64) int { return cmp.Compare(w.ID, id) })
		if !found {
			roster.Workers = slices.Insert(roster.Workers, i, dao.Worker{ID: id})
		}
		known, err := decode[window](entry)
		roster.Workers[i] = known.over(roster.Workers[i])
		return err
	})
	return roster, err
}

func (e Embedded) header(ctx context.Context) (header, error) {
	original, err := e.IsOriginal(ctx)
	if err != nil || !original {
		return header{}, err
	}
	entries, err := e.Entries(ctx, headerKey)
	if err != nil {
		return header{}, err
	}
	return decode[header](entries[0])
}

// SwapHeader implements dao.Registry. A copy is claimed last, so that its old header never counts.
func (e Embedded) SwapHeader(ctx context.Context, next dao.Header) error {
	if err := e.Registry.SwapHeader(ctx, next); err != nil {
		return err
	}
	value := encode(header{next.Store, next.Witness, next.GainedAt, next.ExactFor})
	if _, err := e.Apply(ctx, "", dao.Write{Put: []dao.Entry{{Key: headerKey, Value: value}}}); err != nil {
		return err
	}
	return e.Claim(ctx)
}

// Worker implements dao.Registry.
func (e Embedded) Worker(ctx context.Context, id int64) (dao.Worker, error) {
	w, err := e.Registry.Worker(ctx, id)
	if err != nil {
		return w, err
	}
	known, _, err := e.window(ctx, id)
	return known.over(w), err
}

// SwapWorker implements dao.Registry. The file's window is never the shorter one: it grows first, and shrinks last.
func (e Embedded) SwapWorker(ctx context.Context, identity string, old, next dao.Worker) (int64, error) {
	known, entry, err := e.window(ctx, old.ID)
	if err != nil {
		return 0, err
	}
	old.Owner = strings.TrimSuffix(old.Owner, overtaken)
	if known.Owner != next.Owner && known.Until > old.ReservedUntil { // old is from before a claim that the registry has lost
		return 0, dao.ErrConflict
	}
	record := dao.Write{
		If:  []dao.Condition{unchanged(entry)},
		Put: []dao.Entry{{Key: entry.Key, Value: encode(window{next.Owner, next.ReservedUntil})}},
	}
	if next.ReservedUntil >= known.Until {
		if _, err := e.Apply(ctx, identity, record); err != nil {
			return 0, err
		}
		return e.Registry.SwapWorker(ctx, identity, old, next)
	}
	revision, err := e.Registry.SwapWorker(ctx, identity, old, next)
	if err != nil {
		return 0, err
	}
	_, err = e.Apply(ctx, identity, record)
	return revision, err
}

func (e Embedded) window(ctx context.Context, id int64) (window, dao.Entry, error) {
	entries, err := e.Entries(ctx, windowPrefix+strconv.FormatInt(id, 10))
	if err != nil {
		return window{}, dao.Entry{}, err
	}
	known, err := decode[window](entries[0])
	return known, entries[0], err
}

func decode[T header | window](e dao.Entry) (value T, err error) {
	if e.Revision != 0 {
		err = json.Unmarshal([]byte(e.Value), &value)
	}
	return value, malformed(e, err)
}
