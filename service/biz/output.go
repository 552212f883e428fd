package biz

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/format/opaque"
	"github.com/idmint/idmint/service/format/pattern"
)

// Output is how a biz writes its numbers, made ready for use.
type Output struct {
	Stored   dao.Output
	Pattern  *pattern.Pattern // or nil
	Cipher   *opaque.Cipher   // or nil
	Format   service.Format   // the cipher, or nil
	Capacity int64            // the highest count that can be written
	Broken   error
}

// NewOutput parses a stored output.
func NewOutput(stored dao.Output) *Output {
	o := &Output{Stored: stored, Capacity: math.MaxInt64}
	isOpaque := ShapeOf(stored) != opaque.Shape{} || stored.OpaqueKey != ""
	switch {
	case stored.Pattern != "" && isOpaque:
		o.Broken = errors.New("a biz can have a pattern or be opaque, not both")
	case stored.Series && isOpaque:
		o.Broken = errors.New("a biz can have series or be opaque, not both")
	case stored.Pattern != "":
		o.Pattern, o.Broken = pattern.Parse(stored.Pattern, stored.Timezone, stored.YearStarts)
	case stored.Timezone != "":
		o.Broken = errors.New("timezone is only for a biz with a pattern")
	case stored.YearStarts != "":
		o.Broken = errors.New("year_starts is only for a biz with a pattern")
	case isOpaque:
		o.Cipher, o.Broken = opaque.New(stored.OpaqueKey, ShapeOf(stored))
	}
	if o.Pattern != nil {
		o.Capacity, o.Broken = o.Pattern.Capacity(), checkSeriesField(o.Pattern, stored.Series)
	}
	if o.Cipher != nil {
		o.Format, o.Capacity = o.Cipher, o.Cipher.Capacity()
	}
	return o
}

// ShapeOf is that of an opaque biz's codes.
func ShapeOf(o dao.Output) opaque.Shape {
	return opaque.Shape{Length: o.OpaqueDigits, Alphabet: o.OpaqueAlphabet, Check: o.OpaqueCheck, Prefix: o.OpaquePrefix}
}

func checkSeriesField(p *pattern.Pattern, series bool) error {
	switch {
	case series && !p.HasSeries():
		return errors.New("the pattern of a biz with series must hold {series}, or two series would issue the same IDs")
	case p.HasSeries() && !series:
		return errors.New(`pattern has {series}, so the biz needs "series":true`)
	}
	return nil
}

// Limit gives a row the limits that hold for one of its counters: its own, or that of a period.
func (o *Output) Limit(row dao.Biz, period string) dao.Biz {
	if o.Capacity < math.MaxInt64 {
		// One node must not take, or lose in a crash, much of a small space.
		most := max(o.Capacity/100, 1)
		row.Ceiling, row.Step, row.MaxStep = min(row.Ceiling, o.Capacity), min(row.Step, most), min(row.MaxStep, most)
	}
	switch {
	case o.Broken != nil || (o.Pattern != nil) != (period != ""):
		row.Ceiling = 0 // this counter is not the biz's, and issues nothing
	case o.Pattern != nil && max(row.MaxID, row.Floor) > 0:
		row.Floor = o.FloorOf(row).In(o.Order(period))
	}
	return row
}

// Hash stands for an output in the witness, and does not reveal its key.
func Hash(o dao.Output) string {
	text := fmt.Appendf(nil, "%s\x00%s\x00%d\x00%s", o.Pattern, o.Timezone, o.OpaqueDigits, o.OpaqueKey)
	if o.Series {
		text = append(text, "\x00series"...)
	}
	if o.YearStarts != "" || o.Ledger || !ShapeOf(o).IsNumber() { // the witness has hashes without these
		text = fmt.Appendf(text, "\x00%s\x00%t\x00%s\x00%t\x00%s", o.YearStarts, o.Ledger, o.OpaqueAlphabet, o.OpaqueCheck, o.OpaquePrefix)
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// KeyCheck tells opaque keys apart, and does not reveal them. It is empty for a biz that has none.
func KeyCheck(o dao.Output) string {
	if o.OpaqueKey == "" {
		return ""
	}
	return "k" + Hash(o)[:16] // the letter keeps a spreadsheet from seeing a number
}

// OtherOutput is the error for a biz that was known with another output.
func OtherOutput(kind error, code string) error {
	return service.Fail(kind, "biz %q has issued IDs with another pattern, time zone or opaque key, or with or without series, and IDs of the two could collide; use another biz_code", code)
}
