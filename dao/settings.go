package dao

import (
	"context"
	"strconv"
	"strings"
)

// Location says where a registry lives. With no endpoints, it is in the SQL database.
type Location struct {
	Endpoints []string `json:"endpoints,omitempty"`
	Prefix    string   `json:"prefix,omitempty"`
}

// InEtcd reports whether the registry is in etcd.
func (l Location) InEtcd() bool { return len(l.Endpoints) > 0 }

// The dialects of other services' tables.
const (
	DialectLeaf   = "leaf"
	DialectTinyid = "tinyid"
)

// Table says where the bizs are. The zero Table is idmint's own.
type Table struct {
	Dialect string `json:"dialect,omitempty"`
	Name    string `json:"name,omitempty"`
}

// Foreign reports whether the table is another service's.
func (t Table) Foreign() bool { return t.Dialect != "" }

func (t Table) String() string {
	if !t.Foreign() {
		return "idmint_sequence (native)"
	}
	return t.Name + " (" + t.Dialect + ")"
}

// Settings is what all nodes of a deployment must agree on (rule A1). A store refuses, with
// ErrFormat, settings that hold a field unknown to this build.
type Settings struct {
	Revision int64  `json:"-"` // 0 until the first node records them
	Fence    string `json:"-"` // random, and replaced by each adoption (rule A2)

	Store    string `json:"store"`              // the identity of this database
	Adopting bool   `json:"adopting,omitempty"` // an adoption has begun and not ended
	Witness  bool   `json:"witness,omitempty"`
	Table    Table  `json:"table,omitzero"`

	// Only work that is unfinished, or a store that has been left, has these (rule R8).
	Recovering []string `json:"recovering,omitempty"` // the stores that an unfinished recovery names
	Arriving   string   `json:"arriving,omitempty"`   // the token of an unfinished move into this database
	Cloning    string   `json:"cloning,omitempty"`    // the identity that an unfinished clone will give it
	Moved      string   `json:"moved,omitempty"`      // the token of the move out of it
	MovedTo    string   `json:"moved_to,omitempty"`   // where that went, in words

	Stride  int64    `json:"stride,omitempty"`  // 0 without striping
	Stripes []string `json:"stripes,omitempty"` // the identities of stripes 1 and up
	// The settings of those stripes hold only Store and these two.
	Stripe   int    `json:"stripe,omitempty"`
	StripeOf string `json:"stripe_of,omitempty"` // the identity of stripe 0

	Registry string   `json:"registry,omitempty"` // its identity; empty until a node has used one
	Location Location `json:"location,omitzero"`
	Layout   Layout   `json:"layout,omitzero"` // a copy that outlives a lost registry
}

// StripeFence is the fence that stripe k carries while stripe 0 carries fence. So a reservation
// fails on a database that is not that very stripe.
func StripeFence(fence string, k int) string {
	if k == 0 {
		return fence
	}
	return fence + "/" + strconv.Itoa(k)
}

// WitnessFence is what a fence becomes when a deployment gains the witness under running nodes (rule V1). Nodes that
// write the witness use it all along, and a store lets it pass for the fence that it came from. So only the others are barred.
func WitnessFence(fence string) string { return "w" + PlainFence(fence) }

// PlainFence is the reverse of WitnessFence. It leaves any other fence as it is.
func PlainFence(fence string) string { return strings.TrimPrefix(fence, "w") }

// MovedFence is the fence of every database that a deployment has moved out of.
const MovedFence = "moved"

// Trust records that a recovery relied on one store to repair the other (rule R1).
type Trust struct {
	Store string `json:"store"` // "database" or "etcd"
	At    int64  `json:"at"`    // in Unix milliseconds
}

// Notes is what a database keeps for the sake of later commands.
type Notes struct {
	Revision int64 `json:"-"`
	// Windows has reserved_until by worker ID, where that lies beyond the horizon (rule R5).
	Windows map[int64]int64 `json:"windows,omitempty"`
	Trust   Trust           `json:"trust,omitzero"`
	Arrived string          `json:"arrived,omitempty"` // the token of the move that filled this database
}

// SettingsStore keeps the settings, the notes and the roll.
type SettingsStore interface {
	Rolls
	// Settings returns ErrFormat if the store needs a newer reader.
	Settings(ctx context.Context) (Settings, error)
	// SwapSettings writes next if the stored settings still have next.Revision.
	SwapSettings(ctx context.Context, next Settings) error
	Notes(ctx context.Context) (Notes, error)
	// SwapNotes writes next if the stored notes still have next.Revision.
	SwapNotes(ctx context.Context, next Notes) error
	// Now reads the database's clock, in Unix milliseconds.
	Now(ctx context.Context) (int64, error)
}
