package witness

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/idmint/idmint/dao"
)

// The keys.
const (
	topPrefix    = "witness/" // and a dao.Key: its top, as 19 digits, since stores compare bytes
	outputPrefix = "output/"  // and a code: a hash of how the biz writes its numbers
	marksPrefix  = "marks/"   // and a code: its Marks, as JSON
	probeKey     = "probe"
)

func topKey(k dao.Key) string { return topPrefix + k.String() }

// Top is the highest number that a counter may have issued.
type Top struct {
	dao.Key
	MaxID int64
}

// Marks is what holds for all counters of a biz.
type Marks struct {
	dao.Floor // that of the biz's row (rule V3)
	// The periods before this one are closed (rule V5). It is written as pattern.Order writes a period.
	OpenFrom string `json:"open_from,omitempty"`
}

// Join is the marks that say all that two do.
func (m Marks) Join(other Marks) Marks {
	return Marks{m.Floor.Join(other.Floor), max(m.OpenFrom, other.OpenFrom)}
}

// Closes reports whether a period is closed.
func (m Marks) Closes(period string) bool { return period != "" && period < m.OpenFrom }

// Biz is what the witness knows of a biz, apart from its tops.
type Biz struct {
	Code   string
	Output string // a hash, or empty
	Marks
}

func padded(n int64) string { return fmt.Sprintf("%019d", n) }

func parseTop(e dao.Entry) (top Top, err error) {
	code, rest, _ := strings.Cut(strings.TrimPrefix(e.Key, topPrefix), "/")
	top.Code = code
	switch kind, value, _ := strings.Cut(rest, "/"); kind {
	case "period":
		top.Period = value
	case "stripe":
		top.Stripe, _ = strconv.Atoi(value)
	}
	if e.Revision != 0 {
		top.MaxID, err = strconv.ParseInt(e.Value, 10, 64)
	}
	return top, malformed(e, err)
}

func parseOutput(e dao.Entry) (Biz, error) {
	return Biz{Code: strings.TrimPrefix(e.Key, outputPrefix), Output: e.Value}, nil
}

func parseMarks(e dao.Entry) (b Biz, err error) {
	b.Code = strings.TrimPrefix(e.Key, marksPrefix)
	if e.Revision != 0 {
		err = json.Unmarshal([]byte(e.Value), &b.Marks)
	}
	return b, malformed(e, err)
}

func encode[T Marks | header | window](value T) string {
	text, _ := json.Marshal(value) // none of these types can fail
	return string(text)
}

func malformed(e dao.Entry, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: the witness's key %q: %w", dao.ErrFormat, e.Key, err)
}

func unchanged(e dao.Entry) dao.Condition { return dao.Condition{Key: e.Key, Revision: e.Revision} }
