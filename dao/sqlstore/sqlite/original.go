package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/djherbis/times"
)

// This file tells the witness from a copy of it (rule V6). A copy in a new file has another birth time than the
// one that it records. A copy over the old file keeps that, so there is a marker too: an empty file whose
// name has the last revision. Copying cannot overwrite a name, so the marker is then ahead of the content.
const markerPrefix = "witness.at-"

func (w *Witness) marker(revision int64) string {
	return filepath.Join(filepath.Dir(w.path), markerPrefix+strconv.FormatInt(revision, 10))
}

// markers lists their revisions.
func (w *Witness) markers() (revisions []int64, err error) {
	files, err := os.ReadDir(filepath.Dir(w.path))
	for _, file := range files {
		digits, isMarker := strings.CutPrefix(file.Name(), markerPrefix)
		revision, err := strconv.ParseInt(digits, 10, 64)
		if isMarker && err == nil {
			revisions = append(revisions, revision)
		}
	}
	return revisions, err
}

// mark follows a commit, so a crash can only leave the marker behind the content.
func (w *Witness) mark(revision int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if revision <= w.marked {
		return nil
	}
	err := os.Rename(w.marker(w.marked), w.marker(revision))
	if errors.Is(err, fs.ErrNotExist) { // another process wrote last
		err = os.WriteFile(w.marker(revision), nil, 0o600)
		err = errors.Join(err, w.removeMarkersBelow(revision))
	}
	w.marked = revision
	return err
}

func (w *Witness) removeMarkersBelow(latest int64) error {
	revisions, err := w.markers()
	for _, revision := range revisions {
		if revision >= latest {
			continue
		}
		if err := os.Remove(w.marker(revision)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return err
}

func (w *Witness) birth() (string, error) {
	stat, err := times.Stat(w.path)
	if err != nil || !stat.HasBirthTime() {
		return "unknown", err
	}
	return strconv.FormatInt(stat.BirthTime().UnixNano(), 10), nil
}

// disownIfOverwritten forgets the birth time of a file whose content is behind a marker. It runs before any write
// could catch up with that.
func (w *Witness) disownIfOverwritten(ctx context.Context, pool *sql.DB) error {
	marked, err := w.markers() // before the content, which another process may be writing
	if err != nil || len(marked) == 0 {
		return err
	}
	latest := slices.Max(marked)
	_, err = pool.ExecContext(ctx, "UPDATE file SET birth = '', revision = ? WHERE revision < ?", latest, latest)
	return err
}

// IsOriginal implements dao.WitnessFile.
func (w *Witness) IsOriginal(ctx context.Context) (original bool, err error) {
	err = w.transact(ctx, false, func(tx *sql.Tx) error {
		var recorded string
		if err := tx.QueryRowContext(ctx, "SELECT birth FROM file").Scan(&recorded); err != nil {
			return err
		}
		birth, err := w.birth()
		original = birth == recorded
		return err
	})
	return original, err
}

// Claim implements dao.WitnessFile.
func (w *Witness) Claim(ctx context.Context) error {
	return w.transact(ctx, true, func(tx *sql.Tx) error {
		birth, err := w.birth()
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, "UPDATE file SET birth = ?", birth)
		return err
	})
}
