//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// lanes is the default stride, so that a stripe's IDs form runs as plain ones do.
const lanes = 16

// ledger finds repeats among any number of IDs in bounded memory. It deals them into lanes by their
// remainder, writes each run of neighbours in a lane to a file, and has sort(1) order the runs on disk.
type ledger struct {
	t    testing.TB
	path string

	mu     sync.Mutex
	file   *bufio.Writer
	counts map[string]int64
	done   bool
}

func newLedger(t testing.TB) *ledger {
	l := &ledger{t: t, path: filepath.Join(t.TempDir(), "ledger"), counts: map[string]int64{}}
	file, err := os.Create(l.path)
	must(t, err)
	l.file = bufio.NewWriter(file)
	t.Cleanup(func() {
		defer file.Close()
		if l.done {
			return
		}
		if repeats, example := l.repeats(); repeats > 0 {
			t.Errorf("%d IDs were issued twice, such as %s", repeats, example)
		}
	})
	return l
}

// add records the IDs of one route.
func (l *ledger) add(route string, ids []int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[route] += int64(len(ids))
	var runs [lanes]struct{ first, length int64 }
	write := func(lane int64) {
		if run := runs[lane]; run.length > 0 {
			fmt.Fprintf(l.file, "%s %d %019d %d\n", route, lane, run.first, run.first+run.length-1)
		}
	}
	for _, id := range ids {
		lane, place := id%lanes, id/lanes
		if run := &runs[lane]; place != run.first+run.length {
			write(lane)
			run.first, run.length = place, 0
		}
		runs[lane].length++
	}
	for lane := range int64(lanes) {
		write(lane)
	}
}

// addRange records a range whose stride divides the number of lanes.
func (l *ledger) addRange(route string, first, last, stride int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[route] += (last-first)/stride + 1
	for id := first; id <= last && id < first+lanes; id += stride {
		fmt.Fprintf(l.file, "%s %d %019d %d\n", route, id%lanes, id/lanes, id/lanes+(last-id)/lanes)
	}
}

// count is the IDs of a route, or of all if it is empty.
func (l *ledger) count(route string) (n int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for r, count := range l.counts {
		if route == "" || r == route {
			n += count
		}
	}
	return n
}

// repeats closes the ledger, and counts the IDs that had been issued before.
func (l *ledger) repeats() (n int64, example string) {
	total := l.count("")
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done = true
	must(l.t, l.file.Flush())
	sort := exec.Command("sort", "-S", "16M", "-T", filepath.Dir(l.path), l.path)
	sort.Env = []string{"LC_ALL=C"}
	sorted, err := sort.StdoutPipe()
	must(l.t, err)
	must(l.t, sort.Start())
	var lastRoute string
	var lastLane, top int64
	for lines := bufio.NewScanner(sorted); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		route := fields[0]
		lane, _ := strconv.ParseInt(fields[1], 10, 64)
		first, _ := strconv.ParseInt(fields[2], 10, 64)
		last, _ := strconv.ParseInt(fields[3], 10, 64)
		if route != lastRoute || lane != lastLane {
			lastRoute, lastLane, top = route, lane, -1
		}
		if first <= top {
			n, example = n+min(last, top)-first+1, fmt.Sprint(first*lanes+lane, " of ", route)
		}
		top, total = max(top, last), total-(last-first+1)
	}
	must(l.t, sort.Wait())
	is(l.t, "the IDs that the check did not read", total, 0)
	return n, example
}

func TestTheLedgerCountsRepeats(t *testing.T) {
	l := newLedger(t)
	l.add("/a", []int64{1, 2, 3, 4, 5, 9, 10, 100})
	l.add("/b", []int64{1, 2, 3})
	l.add("/a", []int64{2, 5, 6, 11, 99, 100})
	repeats, _ := l.repeats()
	is(t, "repeats", repeats, 3)
}

func TestTheLedgerCountsRepeatsAmongRanges(t *testing.T) {
	l := newLedger(t)
	l.addRange("a", 5, 1000, 1)
	l.addRange("a", 976, 1600, 16)
	l.add("a", []int64{4, 5, 1001})
	repeats, _ := l.repeats()
	is(t, "the repeats", repeats, 3)
}

func TestTheLedgerAgreesWithASet(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		l, seen, want := newLedger(t), map[int64]bool{}, int64(0)
		for range rapid.IntRange(1, 5).Draw(r, "batches") {
			var ids []int64
			for range rapid.IntRange(1, 3).Draw(r, "runs") {
				first, step := rapid.Int64Range(0, 500).Draw(r, "first"), rapid.SampledFrom([]int64{1, 3, lanes}).Draw(r, "step")
				for i := range rapid.Int64Range(1, 50).Draw(r, "length") {
					id := first + i*step
					if seen[id] {
						want++
					}
					ids, seen[id] = append(ids, id), true
				}
			}
			l.add("/a", ids)
		}
		if got, _ := l.repeats(); got != want {
			r.Fatalf("%d repeats, want %d", got, want)
		}
	})
}

func TestTheLedgerWritesAStripesBatchAsOneLine(t *testing.T) {
	l := newLedger(t)
	l.add("/a", []int64{17, 33, 49, 65})
	l.repeats()
	is(t, "the lines", strings.Count(readFile(t, l.path), "\n"), 1)
}
