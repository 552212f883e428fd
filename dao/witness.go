package dao

import "context"

// MaxEntries bounds the keys of one read of a Witness, and the conditions and the changes of one write.
// It is within the 128 that etcd allows by default.
const MaxEntries = 100

// Entry is one key of a Witness. A missing key has Revision 0.
type Entry struct {
	Key, Value string
	Revision   int64 // of the write that last put it
}

// Condition holds if a key has a revision. With Below, it holds instead if the key exists, and its value
// lies strictly between Above and Below, as bytes.
type Condition struct {
	Key          string
	Revision     int64
	Above, Below string
}

// Holds reports whether the condition is true of its key's entry.
func (c Condition) Holds(e Entry) bool {
	if c.Below == "" {
		return e.Revision == c.Revision
	}
	return e.Revision != 0 && c.Above < e.Value && e.Value < c.Below
}

// Write is some changes that are made together, if all its conditions hold.
type Write struct {
	If     []Condition
	Put    []Entry
	Delete []string
}

// Witness is an ordered map of texts, kept apart from the SQL database. Package service/witness gives
// the keys their meaning.
type Witness interface {
	// Entries reads some keys at one instant. It returns them in the order asked for.
	Entries(ctx context.Context, keys ...string) ([]Entry, error)
	// Scan lists up to limit keys that begin with prefix, and are above prefix+after.
	Scan(ctx context.Context, prefix, after string, limit int) ([]Entry, error)
	// Apply returns the write's revision, or ErrConflict. A store that is the registry too fails with
	// ErrRegistryChanged unless it has this identity.
	Apply(ctx context.Context, identity string, w Write) (int64, error)
}

// WitnessFile is the embedded store's Witness.
type WitnessFile interface {
	Witness
	// IsOriginal is false of a file that is new, or a copy, until it is Claimed.
	IsOriginal(ctx context.Context) (bool, error)
	Claim(ctx context.Context) error
}

// Space is how full etcd is.
type Space struct {
	Keys        int64 // of this deployment
	Used, Quota int64 // in bytes, for all its users; both 0 if it does not tell
	Revision    int64
	Compacted   bool // by someone else, since idmint last did
}

// History is a store that keeps every old value until it is compacted.
type History interface {
	Space(ctx context.Context) (Space, error)
	// Compact forgets the values that were replaced before a revision.
	Compact(ctx context.Context, revision int64) error
}
