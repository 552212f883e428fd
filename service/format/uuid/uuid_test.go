package uuid

import (
	"testing"
	"time"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/test/check"
)

func TestEachFormatRisesAndComesBackWithAClockThatWasFarAhead(t *testing.T) {
	typed, err := NewTypeID("cus")
	check.OK(t, err)
	right := time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)
	for kind, format := range map[string]service.Format{"uuid": Style{}, "ulid": ULID{}, "typeid": typed} {
		var now time.Time
		g, last := New(func() (int64, time.Duration) { return now.UnixMilli(), 0 }), ""
		for _, step := range []struct {
			clock, stamp time.Time
			rises        bool
		}{
			{right, right, true}, {right.Add(-time.Second), right.Add(time.Millisecond), true},
			{right.AddDate(1, 0, 0), right.AddDate(1, 0, 0), true}, {right, right, false},
		} {
			now = step.clock
			var batch service.Batch
			g.Draw(format, 1<<counterBits, &batch)
			if !step.rises {
				last = ""
			}
			for n := range batch.Numbers() {
				id := string(batch.Append(nil, n))
				parts, _ := Decode(id)
				if id <= last || len(id) != format.Width() || parts.Kind != kind || parts.UnixMS != step.stamp.UnixMilli() {
					t.Fatalf("%s after %s, at %s: %+v", id, last, now, parts)
				}
				last = id
			}
		}
	}
}

// The examples are those of RFC 9562, and of the specifications of ULID, TypeID and ObjectId.
func TestPublishedExamplesDecode(t *testing.T) {
	for text, want := range map[string]string{
		"017F22E2-79B0-7CC3-98C4-DC0C0C07398F": "uuid 2022-02-22T19:22:22.000Z ", "C232AB00-9414-11EC-B3C8-9F6BDECED846": "uuid 2022-02-22T19:22:22.000Z ",
		"919108f7-52d1-4320-9bac-f847db4148a8": "uuid  ", "01ARZ3NDEKTSV4RRFFQ69G5FAV": "ulid 2016-07-30T23:54:10.259Z 01563e3a-b5d3-d676-4c61-efb99302bd5b",
		"prefix_01h455vb4pex5vsknk084sn02q": "typeid 2023-06-30T03:34:18.518Z 01890a5d-ac96-774b-bcce-b302099a8057",
		"507f1f77bcf86cd799439011":          "objectid 2012-10-17T21:13:27.000Z ", "cus_": "  ", "": "  ", "123456789012345678901234": "  ",
	} {
		parts, _ := Decode(text)
		check.Is(t, text, parts.Kind+" "+parts.Time+" "+parts.UUID, want)
	}
}
