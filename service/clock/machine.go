package clock

import "time"

func machine() Source {
	origin := time.Now()
	return func() (int64, time.Duration) {
		now := time.Now()
		return now.UnixMilli(), now.Sub(origin)
	}
}
