package pattern

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/test/check"
)

var christmas = time.Date(2026, 12, 25, 20, 4, 5, 0, time.UTC).UnixMilli()

var bad = map[string]string{
	"ORD": "needs {seq:N}", "{seq}": "width", "{seq:0}": "width", "{seq:19}": "width", "{seq6}": "width", "{seq:2}{seq:2}": "twice",
	"{seq:2": "brace", "}{seq:2}": "brace", "{{seq:2}}": "brace", "{}{seq:2}": "a date is", "{-}{seq:2}": "a date is",
	"{YYYY}{seq:2}": "yyyy", "{yyy}{seq:2}": "yyyy", "{M}{seq:2}": "MM", "{年}{seq:2}": "a date is",
	`"{seq:2}`: "may not hold", "订\n{seq:2}": `'\n'`, "a b{seq:2}": "may not hold", strings.Repeat("x", 128) + "{seq:2}": "128",
}

func TestRendering(t *testing.T) {
	for text, want := range map[string]string{
		"ORD{yyyyMMdd}-{seq:6}": "ORD20261226-000042", "{seq:2}": "42", "订单2006{seq:3}/{yy-MM}_{HH:mm:ss}": "订单2006042/26-12_04:04:05",
	} {
		p, err := Parse(text, "Asia/Shanghai", "")
		if err != nil {
			t.Fatal(err)
		}
		if got := string(p.At(christmas).Append(nil, 42)); got != want {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	for text, want := range bad {
		if _, err := Parse(text, "", ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
	for _, zone := range []string{"Mars/Olympus", "Local", "../etc/passwd", "+08:00"} {
		if _, err := Parse("{seq:1}", zone, ""); err == nil || !strings.Contains(err.Error(), "timezone") {
			t.Errorf("%q gives %v", zone, err)
		}
	}
}

func TestALiftReachesEveryPeriodThatMayHaveBeenUsed(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		date  string
		after time.Duration
		want  bool
	}{
		{"{yyyyMMdd}", -9 * day, true}, {"{yyyyMMdd}", 3 * time.Hour, true}, {"{yyyyMMdd}", day, false}, {"{yy}", 9 * day, false},
		{"{MMdd}", 9 * day, true}, {"{yyyydd}", 9 * day, true}, {"", 9 * day, true}, {"{yyMMddHHmm}", time.Hour, true}, {"{yyMMddHHmm}", 2 * time.Hour, false},
	} {
		p, _ := Parse(c.date+"{seq:1}", "", "")
		_, through := p.Reach(christmas)
		if reached := p.Recurs() || p.Order(p.At(christmas+c.after.Milliseconds()).Key) <= through; reached != c.want {
			t.Errorf("%+v", c)
		}
	}
}

// Two IDs are equal only if their counters and counts are, and none needs escaping.
func FuzzPattern(f *testing.F) {
	for text := range bad {
		f.Add(text, uint32(0), uint8(1))
	}
	f.Add("\x88{seq:1}", uint32(0), uint8(0))
	f.Add("A{yyMMdd}{seq:2}{HH}<", uint32(90000), uint8(7))
	f.Fuzz(func(t *testing.T, text string, seconds uint32, n uint8) {
		p, err := Parse(text, "America/New_York", "")
		if err != nil {
			return
		}
		a, b, count := p.At(christmas), p.At(christmas+int64(seconds)*1000), int64(n)%10
		first, second := string(a.Append(nil, 1)), string(b.Append(nil, count))
		var decoded string
		if json.Unmarshal([]byte(`"`+second+`"`), &decoded) != nil || decoded != second || len(second) != b.Width() || (first == second) != (a.Key == b.Key && count == 1) {
			t.Fatalf("%q gives %q and %q", text, first, second)
		}
	})
}

func TestWhichPeriodsAreOld(t *testing.T) {
	now := time.Date(2026, time.March, 31, 12, 0, 30, 0, time.UTC).UnixMilli()
	for text, want := range map[string]string{
		"{yy}{seq:4}": "1986", "{MM}-{yyyy}{seq:4}": "202211", "{ddMMyy}{seq:4}": "20260219", "{yyyyMMddHH}{seq:4}": "2026032920",
		"{yyMMddHHmmss}{seq:4}": "20260331090030", "{MMdd}{seq:4}": "", "{yyyy}{dd}{seq:4}": "", "{seq:4}": "",
	} {
		p, err := Parse(text, "", "")
		check.OK(t, err)
		check.Is(t, text, p.OldBefore(now), want)
		check.Is(t, "the present period of "+text+" is old", p.Order(p.At(now).Key) < p.OldBefore(now), false)
	}
}
