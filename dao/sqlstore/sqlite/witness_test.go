package sqlite_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/daotest"
	"github.com/idmint/idmint/dao/sqlstore/sqlite"
	"github.com/idmint/idmint/test/check"
)

func use(t *testing.T, dir string, work func(*sqlite.Witness)) {
	w := sqlite.NewWitness(dir)
	work(w)
	check.OK(t, w.Close())
}

func isOriginal(t *testing.T, dir string) (original bool) {
	use(t, dir, func(w *sqlite.Witness) {
		var err error
		original, err = w.IsOriginal(t.Context())
		check.OK(t, err)
	})
	return original
}

func write(t *testing.T, dir string) {
	use(t, dir, func(w *sqlite.Witness) {
		_, err := w.Apply(t.Context(), "", dao.Write{Put: []dao.Entry{{Key: "a", Value: "b"}}})
		check.OK(t, err)
	})
}

func copyFile(t *testing.T, from, to, name string) {
	content, err := os.ReadFile(filepath.Join(from, name))
	check.OK(t, err)
	check.OK(t, os.WriteFile(filepath.Join(to, name), content, 0o600))
}

func TestConformance(t *testing.T) {
	use(t, t.TempDir(), func(w *sqlite.Witness) { daotest.CheckWitness(t, w) })
}

func TestACopyOfTheWitnessIsNotTheOriginal(t *testing.T) {
	dir, backup := t.TempDir(), t.TempDir()
	check.Is(t, "a missing file", isOriginal(t, dir), false)
	files, _ := os.ReadDir(dir)
	check.Is(t, "the files that a read made", len(files), 0)
	claim := func() { use(t, dir, func(w *sqlite.Witness) { check.OK(t, w.Claim(t.Context())) }) }
	claim()
	write(t, dir)
	time.Sleep(20 * time.Millisecond) // the file system's clock is coarse
	check.OK(t, os.CopyFS(backup, os.DirFS(dir)))
	write(t, dir)
	check.Is(t, "a copy in another place", isOriginal(t, backup), false)

	moved := filepath.Join(t.TempDir(), "moved")
	check.OK(t, os.Rename(dir, moved))
	dir = moved
	check.Is(t, "the original, renamed", isOriginal(t, dir), true)

	copyFile(t, backup, dir, sqlite.WitnessFile)
	check.Is(t, "a copy over the original", isOriginal(t, dir), false)
	write(t, dir)
	check.Is(t, "that copy, after it has caught up", isOriginal(t, dir), false)
	claim()
	check.Is(t, "a copy that was claimed", isOriginal(t, dir), true)
}

func TestTheStoresFileIsWholeWithoutItsLog(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	store, err := sqlite.Open(dir)
	check.OK(t, err)
	defer func() { _ = store.Close() }()
	_, err = store.Migrate(t.Context())
	check.OK(t, err)
	check.OK(t, store.SwapSettings(t.Context(), dao.Settings{Store: "ours"}))

	copyFile(t, dir, elsewhere, sqlite.File)
	copied, err := sqlite.Open(elsewhere)
	check.OK(t, err)
	defer func() { _ = copied.Close() }()
	stored, err := copied.Settings(t.Context())
	check.OK(t, err)
	check.Is(t, "the identity", stored.Store, "ours")
}
