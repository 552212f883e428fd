package dao

import "context"

// LedgerEntry is the numbers that one key has been given (rule L1).
type LedgerEntry struct {
	Key    string
	Date   string // as the caller gave it, or empty
	Period string
	Range
	Floor int64 // of the counter, when it gave them
	Time  int64 // in Unix milliseconds
}

// LedgerPage selects the entries of one counter, in the order of their numbers.
type LedgerPage struct {
	Code, Period string
	After        int64 // only those that begin above this
	Limit        int
}

// Ledger keeps entries for good. Each biz and each series has keys of its own.
type Ledger interface {
	// PrepareLedger makes sure that entries can be kept.
	PrepareLedger(ctx context.Context) error
	// Enter returns an entry for each of some keys that has one afterwards. issue makes entries for any of the keys that
	// have none. While it runs, other calls wait for those keys. If Enter fails, they may have been kept or not.
	Enter(ctx context.Context, code string, keys []string, issue func(fresh []string) ([]LedgerEntry, error)) (map[string]LedgerEntry, error)
	// Written is when a counter was last written, in Unix milliseconds.
	Written(ctx context.Context, code, period string) (int64, error)
	// Entries reads one page.
	Entries(ctx context.Context, page LedgerPage) ([]LedgerEntry, error)
}
