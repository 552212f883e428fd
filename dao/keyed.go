package dao

// Shard is what one database of an application shows of its tables.
type Shard struct {
	Tables  []Keyed
	Partial bool // the account has rights on only some tables, and cannot see the others
}

// KeyQuery says which tables to read. It gives the key up to which a table's keys count, or 0 to leave the table out.
type KeyQuery func(table string) (upTo int64)

// Keyed is a table of an application that is to get its keys from a biz.
type Keyed struct {
	Name    string
	Skip    string // unless empty, why it has no single integer key
	Highest int64  // the highest key, up to the one that the query gave
	Limit   int64  // the highest key that the column can hold
	Counter *OwnCounter
}

// OwnCounter is a table's AUTO_INCREMENT, or its sequence.
type OwnCounter struct {
	Next  int64
	Allow string                // unless empty, the SQL without which the table takes no key from a writer
	Move  func(to int64) string // the SQL that makes it count from a higher number
	Drop  string                // the SQL that removes it, and keeps the rest of the column as it is
}
