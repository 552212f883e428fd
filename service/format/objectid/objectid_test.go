package objectid

import (
	"math/rand/v2"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/idmint/idmint/service"
)

func TestMongoDBsDriverReadsThemAndNoClockRepeatsThem(t *testing.T) {
	now := time.Date(2040, 12, 25, 10, 0, 0, 0, time.UTC) // past the end of signed 32-bit seconds
	start, last := now, ""
	g := New(func() (int64, time.Duration) { return now.UnixMilli(), 0 }, rand.Int64N)
	for _, step := range []struct {
		move, stamped time.Duration
		n             int64
	}{{0, 0, 3}, {-4 * time.Second, 0, 3}, {4 * time.Second, 0, 3}, {0, time.Second, 1 << 24}, {time.Minute, time.Minute, 1}} {
		now = now.Add(step.move)
		var batch service.Batch
		g.Draw(step.n, &batch)
		first, final := string(batch.Append(nil, batch.Ranges[0].First)), string(batch.Append(nil, batch.Ranges[0].Last))
		id, err := bson.ObjectIDFromHex(final)
		if err != nil || first <= last || !id.Timestamp().Equal(start.Add(step.stamped)) || (last != "" && last[8:18] != final[8:18]) {
			t.Fatalf("%+v: %s to %s after %s, at %s: %v", step, first, final, last, id.Timestamp(), err)
		}
		last = final
	}
}

func TestTheyComeBackWithAClockThatWasFarAhead(t *testing.T) {
	right := time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)
	var now time.Time
	g := New(func() (int64, time.Duration) { return now.UnixMilli(), 0 }, rand.New(rand.NewPCG(1, 1)).Int64N)
	var ids []bson.ObjectID
	for _, now = range []time.Time{right, right.AddDate(1, 0, 0), right} {
		var batch service.Batch
		g.Draw(1, &batch)
		id, err := bson.ObjectIDFromHex(string(batch.Append(nil, batch.Ranges[0].First)))
		if err != nil || !id.Timestamp().Equal(now) {
			t.Fatalf("%s at %s: %v", id.Timestamp(), now, err)
		}
		ids = append(ids, id)
	}
	if [5]byte(ids[0][4:]) == [5]byte(ids[2][4:]) {
		t.Errorf("%s and %s are of one second, and have the same random bytes", ids[0], ids[2])
	}
}
