package witness_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/witness"
	"github.com/idmint/idmint/test/check"
)

const quota = 2 << 30

// busyEtcd gains a revision each second, which stands for 3,000 strict writes.
type busyEtcd struct {
	sync.Mutex
	began                      time.Time
	keys, compactedTo, fullest int64
	leastKept                  time.Duration
	tended                     bool
}

func (e *busyEtcd) revision() int64 { return int64(time.Since(e.began).Seconds()) }

func (e *busyEtcd) Space(context.Context) (dao.Space, error) {
	e.Lock()
	defer e.Unlock()
	used := (e.revision() - e.compactedTo) * 3000 * 115
	e.fullest = max(e.fullest, used)
	return dao.Space{Keys: e.keys, Used: used, Quota: quota, Revision: e.revision(), Compacted: e.tended}, nil
}

func (e *busyEtcd) Compact(_ context.Context, revision int64) error {
	e.Lock()
	defer e.Unlock()
	e.compactedTo, e.leastKept = revision, min(e.leastKept, time.Duration(e.revision()-revision)*time.Second)
	return nil
}

func tend(t *testing.T, etcd *busyEtcd, span time.Duration) (*witness.Witness, []alarm.Alarm) {
	etcd.began, etcd.leastKept = time.Now(), span
	w, alarms := witness.New(memstore.New()), alarm.NewBoard("a", zap.NewNop(), time.Now, func(alarm.Alarm) {})
	ctx, cancel := context.WithTimeout(t.Context(), span)
	defer cancel()
	w.Tend(ctx, etcd, alarms)
	return w, alarms.Active()
}

func TestEtcdIsCompactedBeforeItFills(t *testing.T) {
	for tended, share := range map[bool]int64{false: 4, true: 2} {
		synctest.Test(t, func(t *testing.T) {
			etcd := &busyEtcd{tended: tended}
			_, alarms := tend(t, etcd, 24*time.Hour)
			check.Is(t, "it was left alone up to its share", etcd.fullest > quota/share, true)
			check.Is(t, "it went little beyond", etcd.fullest < quota/share*11/10, true)
			check.Is(t, "the history that was kept", etcd.leastKept, 5*time.Minute)
			check.Is(t, "alarms", len(alarms), 0)
		})
	}
}

func TestAnAlarmComesBeforeNewSeriesAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, alarms := tend(t, &busyEtcd{keys: witness.MaxKeys - 10}, time.Second)
		check.Is(t, "the alarm", alarms[0].Kind, alarm.EtcdFilling)
		check.OK(t, w.RoomForSeries(10))
		check.Fails(t, "one more series", w.RoomForSeries(11), service.ErrExhausted)
		check.OK(t, w.RoomForPeriod())

		w, _ = tend(t, &busyEtcd{keys: 2 * witness.MaxKeys}, time.Second)
		check.Fails(t, "a period", w.RoomForPeriod(), service.ErrExhausted)
	})
}
