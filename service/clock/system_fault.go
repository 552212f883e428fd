//go:build faultclock

package clock

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// System is the machine's clock, with its wall time moved by the milliseconds in the file that
// FAULTCLOCK_FILE names. It exists for fault tests.
func System() Source {
	var (
		read   = machine()
		path   = os.Getenv("FAULTCLOCK_FILE")
		mu     sync.Mutex
		due    time.Duration
		offset int64
	)
	return func() (int64, time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		if _, monotonic := read(); monotonic >= due {
			due = monotonic + 2*time.Millisecond
			text, err := os.ReadFile(path) //nolint:gosec // the tester names the file
			if errors.Is(err, fs.ErrNotExist) {
				offset = 0
			}
			// A file caught in the middle of a rewrite leaves the offset as it was.
			if n, err := strconv.ParseInt(strings.Trim(string(text), "\ufeff \t\r\n"), 10, 64); err == nil {
				offset = n
			}
		}
		wall, monotonic := read()
		return wall + offset, monotonic
	}
}
