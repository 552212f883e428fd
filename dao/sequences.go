package dao

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// The modes of a biz: where its next number is counted.
const (
	ModeSegment = "segment" // in each node, from ranges of its own
	ModeStrict  = "strict"  // in the database
	ModeRedis   = "redis"   // in Redis, from one range for all nodes
)

// FeatureNullMaxID marks a row of another service's table whose max_id is NULL. It is halted too.
const FeatureNullMaxID = "null_max_id"

// Absent is the Version of a counter that has no row yet.
const Absent = -1

// DefaultMaxStep is the MaxStep of a biz with AutoStep, unless its Step is larger. Stored rows hold it, so it must not change.
const DefaultMaxStep = 1_000_000

// Hint is what a reservation leaves in a biz's row for nodes that start later (rule B2). It may be wrong or missing.
type Hint struct {
	HintSize int64 // how many numbers would last the node that wrote it for a cover
	HintTime int64 // when that was, in Unix milliseconds by the database's clock; 0 for no hint
}

// Counter is what a reservation compares: a biz's row, its row on another stripe, or one of its periods.
type Counter struct {
	Code       string
	Period     string // the rendered date text; empty unless this is a period's row
	MaxID      int64  // the highest number already reserved
	Version    int64  // raised by every write
	Generation int64  // the biz's, which every admin change raises

	// A series has the code of the biz that it belongs to. ParentGeneration is not stored: it is that biz's
	// Generation, once the series has been given its definition.
	Parent           string
	ParentGeneration int64
}

// Output is how a biz's numbers are written. It is fixed for life. The zero Output is plain decimal.
type Output struct {
	Pattern, Timezone string
	YearStarts        string `gorm:"-"` // the first day of the fiscal year, such as 04-01
	Ledger            bool   `gorm:"-"` // each draw has a key (rule L1)
	OpaqueDigits      int    // the length of a code
	OpaqueAlphabet    string `gorm:"-"` // empty for digits
	OpaqueCheck       bool   `gorm:"-"`
	OpaquePrefix      string `gorm:"-"`
	OpaqueKey         string // in hexadecimal; a secret
	Series            bool   // callers name its counters; true of such a biz, and of each of its series
}

// Increment adds to a counter, whatever its value. It takes the next N multiples of Stride that are
// above both max_id and Above, if they are all within Ceiling.
type Increment struct {
	Counter                   // its MaxID and Version are not compared
	N, Stride, Above, Ceiling int64
	Hint                      Hint // as in SwapMaxID
}

// Biz is one row of the sequence table.
type Biz struct {
	Counter
	Output
	Hint
	Step         int64
	MaxStep      int64
	AutoStep     bool  // no admin has set MaxStep, so it is no limit
	MaxAgeMS     int64 // unless 0, nodes issue from no older range while they can reserve
	Ceiling      int64
	Description  string
	Mode         string
	Features     string // comma-separated names that a node must know to serve the row (rule A3)
	Tokens       string // comma-separated HashToken values, one of which a caller must match; empty for anyone
	MaxCount     int64  // the most IDs in one request; 0 for no limit of its own
	MaxRate      int64  `gorm:"-"` // the most IDs a second on one node; 0 for no limit
	BackdateDays int64  `gorm:"-"` // how far back the date of a request may go
	Preload      bool   // reserve before the first request
	// The most series that callers may create, and how many there are. The store keeps the count.
	MaxSeries, SeriesCount int64
	// With a Stride above 1, the biz issues only the numbers that leave Residue: Tinyid's delta and remainder.
	Stride, Residue int64
	Halted          bool
	Deleted         bool  // a tombstone, which keeps MaxID (rule S3)
	Unborn          bool  // a series that has no row yet; not stored
	RewoundFrom     int64 // unless 0, a node saw this number reserved, and later a lower MaxID (rule S5)

	// Floor is max_id as an admin last set it. It is how a lift reaches the biz's stripes and periods.
	// FloorTime, in Unix milliseconds, is no later than that, and is what a recovery counts from (rule R2).
	Floor, FloorTime int64

	// DropGeneration is replaced by each change that outdates all held ranges (rule S7). It is random,
	// since a restore would bring a count back (rule R4).
	DropGeneration int64
	ParentDrop     int64 // the part of a series' DropGeneration that is its parent's; not stored
	UpdateTime     time.Time
}

// TokenHashes lists Tokens.
func (b Biz) TokenHashes() []string {
	return strings.FieldsFunc(b.Tokens, func(r rune) bool { return r == ',' })
}

// HashToken is how a caller's token is stored.
func HashToken(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// Page selects rows in the byte order of their codes.
type Page struct {
	After      string // only codes above this one
	Prefix     string // only codes that begin with this
	Search     string // only rows whose code or description contains this text, in either ASCII case
	Limit      int
	Tombstones bool
	Preloaded  bool   // only rows with Preload
	Parent     string // only the series of this biz; if empty, only rows that are no series
	WithSeries bool   // rows of any Parent
}

// Mark is a value of the store-wide change counter. The random token tells apart equal numbers
// from before and after a restore (rule S7).
type Mark struct {
	Number int64
	Token  string
}

// Changes says which rows have had an admin change since a mark.
type Changes struct {
	Mark  Mark
	Codes []string
	All   bool // the mark is unknown here or too old, so any row may have changed
}

// Edit turns a row into its next state. A missing row arrives with found false and only its code.
type Edit func(row Biz, found bool) (Biz, error)

// Sequences is the table of bizs and their counters.
type Sequences interface {
	// Bizs reads the rows that exist, tombstones included, outside any older snapshot.
	Bizs(ctx context.Context, codes ...string) ([]Biz, error)
	// List reads one page of rows.
	List(ctx context.Context, page Page) ([]Biz, error)
	// Recent reads up to limit live bizs that have a Hint, the latest first, and then as many series.
	Recent(ctx context.Context, limit int) ([]Biz, error)
	// Counter reads one counter, without its Generation. A missing one has MaxID 0, and is Absent.
	Counter(ctx context.Context, code, period string) (Counter, error)
	// Periods lists up to limit period rows above after, by code and then period.
	Periods(ctx context.Context, after Counter, limit int) ([]Counter, error)
	// PeriodsOf reads the period rows that have any of some codes, and any of some periods.
	PeriodsOf(ctx context.Context, codes, periods []string) ([]Counter, error)
	// SwapMaxID sets max_id and raises version by one, if the row still equals old and the
	// settings still carry fence (rules S1 and A2). An Absent row is created, and a period's biz
	// must still have old's Generation, as must the parent of a series. A hint that is not zero is stored too, if the table has a place for it.
	// That of a period goes into the row of its biz.
	SwapMaxID(ctx context.Context, fence string, old Counter, maxID int64, hint Hint) error
	// Increment is one atomic write that raises version, and returns the max_id that it wrote. It
	// conflicts if the row is missing, or the biz or its parent is halted, deleted or of another Generation.
	Increment(ctx context.Context, fence string, by Increment) (int64, error)
	// AddSeries writes the first rows of some series of one biz, each one above its Version, and counts them in it. It
	// conflicts unless each stored Version is the row's, and the parent has ParentGeneration and room for them within most.
	AddSeries(ctx context.Context, fence string, rows []Biz, most int64) error
	// Change applies edit while no one else can write the row, and raises its version, its
	// generation and the change counter. An error from edit is returned as it is, and writes nothing.
	// Under MovedFence, it fails with ErrMoved.
	Change(ctx context.Context, code string, edit Edit) (Biz, error)
	// ChangeAll is Change for many distinct codes, in order, and all or nothing. It also raises some
	// periods to their MaxID, where they are lower.
	ChangeAll(ctx context.Context, codes []string, edit Edit, periods []Counter) error
	// Changes reports the admin changes after a mark.
	Changes(ctx context.Context, since Mark) (Changes, error)
}
