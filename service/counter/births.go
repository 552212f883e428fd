package counter

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// maxBirths bounds the series that one transaction adds.
const maxBirths = 200

// births gives new series their rows. Each needs its parent's row, so those of one biz go together, one transaction at a time.
type births struct {
	mu       sync.Mutex
	byParent map[string][]*newSeries // the first is being written
}

// newSeries is the series of one transaction. Its first caller writes it.
type newSeries struct {
	rows    map[string]dao.Biz
	begun   bool
	written chan struct{}
	// These may be read once written is closed.
	err     error
	refused map[string]error // by code
}

// add returns once a series has a row, or is worth reading again.
func (b *births) add(ctx context.Context, row dao.Biz, write func([]dao.Biz, map[string]error) error) error {
	mine, before, leads := b.join(row)
	if !leads {
		if err := service.Await(ctx, mine.written); err != nil {
			return err
		}
		return cmp.Or(mine.refused[row.Code], mine.err)
	}
	if before != nil {
		<-before.written // which the time limit of its own write bounds
	}
	b.mu.Lock()
	mine.begun = true
	b.mu.Unlock()
	mine.err = write(slices.SortedFunc(maps.Values(mine.rows), func(x, y dao.Biz) int { return cmp.Compare(x.Code, y.Code) }), mine.refused)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.byParent[row.Parent] = b.byParent[row.Parent][1:]
	if len(b.byParent[row.Parent]) == 0 {
		delete(b.byParent, row.Parent)
	}
	close(mine.written)
	return cmp.Or(mine.refused[row.Code], mine.err)
}

func (b *births) join(row dao.Biz) (mine, before *newSeries, leads bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	queue := b.byParent[row.Parent]
	if len(queue) > 0 {
		before = queue[len(queue)-1]
	}
	if before != nil && !before.begun && len(before.rows) < maxBirths {
		before.rows[row.Code] = row
		return before, nil, false
	}
	mine = &newSeries{rows: map[string]dao.Biz{row.Code: row}, written: make(chan struct{}), refused: map[string]error{}}
	b.byParent[row.Parent] = append(queue, mine)
	return mine, before, true
}

// writeSeries leaves out the series that another node has added meanwhile, and those that there is no room for.
func (db *Database) writeSeries(ctx context.Context, fence string, rows []dao.Biz, refused map[string]error) error {
	store, parentCode := db.cfg.Stripes[0], rows[0].Parent
	codes := []string{parentCode}
	for _, row := range rows {
		codes = append(codes, row.Code)
	}
	stored, err := store.Bizs(ctx, codes...)
	if err != nil {
		return err
	}
	parent := among(stored, parentCode)
	rows = slices.DeleteFunc(rows, func(row dao.Biz) bool {
		return among(stored, row.Code).Version != row.Version || row.ParentGeneration != parent.Generation
	})
	rows = rows[:max(min(int64(len(rows)), parent.MaxSeries-parent.SeriesCount), 0)]
	rows, err = wellSpelt(ctx, store, rows, refused)
	if err != nil {
		return err
	}
	if len(rows) == 0 || !biz.HasSeries(parent) {
		return dao.ErrConflict
	}
	most := parent.MaxSeries
	if slices.ContainsFunc(rows, biz.HasSpellings) { // no other series may have come since the check
		most = parent.SeriesCount + int64(len(rows))
	}
	return store.AddSeries(ctx, fence, rows, most)
}
