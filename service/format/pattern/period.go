package pattern

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/idmint/idmint/service"
)

// Period is the IDs that share one date text. It is a service.Format.
type Period struct {
	Key string // the date text, which names the period's counter
	// An ID is the prefix, the count, the suffix, any check digit, and the end.
	prefix, suffix, end string
	width               int
	checked             bool
}

// At is the period of a time in Unix milliseconds.
func (p *Pattern) At(ms int64) *Period { return p.Period(p.keyOf(time.UnixMilli(ms).In(p.zone))) }

func (p *Pattern) keyOf(t time.Time) (key string) {
	for _, part := range p.parts {
		key += p.write(part.layout, t)
	}
	return cmp.Or(key, "all")
}

// Period is the one that has a Key.
func (p *Pattern) Period(key string) *Period {
	period := &Period{Key: key, width: p.width}
	side := &period.prefix
	for _, part := range p.parts {
		switch {
		case part.text == checkField:
			side, period.checked = &period.end, true
		case part.text+part.layout == "":
			side = &period.suffix
		default:
			date := key[:min(len(part.layout), len(key))]
			*side, key = *side+part.text+date, key[len(date):]
		}
	}
	return period
}

// Of is the period of one series.
func (p *Period) Of(name string) *Period {
	named := *p
	for _, text := range []*string{&named.prefix, &named.suffix, &named.end} {
		*text = strings.Replace(*text, seriesField, name, 1)
	}
	return &named
}

// Width implements service.Format.
func (p *Period) Width() int {
	if p.checked {
		return len(p.prefix) + p.width + len(p.suffix) + 1 + len(p.end)
	}
	return len(p.prefix) + p.width + len(p.suffix)
}

// Append implements service.Format.
func (p *Period) Append(dst []byte, n int64) []byte {
	start := len(dst)
	dst = append(service.AppendPadded(append(dst, p.prefix...), n, p.width), p.suffix...)
	if p.checked {
		dst = append(append(dst, service.Luhn(dst[start:], "0123456789")), p.end...)
	}
	return dst
}

// Numeric reports whether every ID is a number of 63 bits, with no leading zero.
func (p *Period) Numeric() bool {
	highest := p.prefix + strings.Repeat("9", p.width) + p.suffix
	if p.checked {
		highest += "9" + p.end
	}
	_, err := strconv.ParseUint(highest, 10, 63)
	return err == nil && !strings.HasPrefix(p.prefix, "0") && (p.prefix != "" || p.width == 1)
}

// Number implements service.Numbering, if the period is Numeric.
func (p *Period) Number(n int64) int64 {
	id, _ := strconv.ParseInt(string(p.Append(nil, n)), 10, 64)
	return id
}
