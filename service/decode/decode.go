// Package decode finds the IDs in a text, such as a line of a log, and takes them apart. It does no I/O.
package decode

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/idmint/idmint/service/format/uuid"
	"github.com/idmint/idmint/service/snowflake"
)

// MaxFound bounds the IDs of one text.
const MaxFound = 100

// A number below this is from the very start of any layout, and far more likely a count.
const smallestLikely = 10_000_000_000

// Found is one ID. A number that is no snowflake ID has neither kind of parts.
type Found struct {
	ID        string           `json:"id"`
	Kind      string           `json:"kind"` // snowflake, uuid, ulid, typeid, objectid, number, or rounded for one that a spreadsheet has cut
	Snowflake *snowflake.Parts `json:"snowflake,omitempty"`
	Text      *uuid.Parts      `json:"text,omitempty"`
}

// likelihood is how sure it is that a word is an ID.
type likelihood int

const (
	no       likelihood = iota
	unlikely            // a small number
	possible            // perhaps a time, or the ID of a trace
	likely
)

var (
	// The last alternative takes a whole word, so no match begins inside one.
	words = regexp.MustCompile(`(?i:[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})|[a-z][a-z_]*_[0-7][\da-z]{25}\b|` +
		`\d(\.\d+)?[eE]\+\d+|\d+(\.\d+)+|[\dA-Za-z]+`)
	number  = regexp.MustCompile(`^(\d+)[Ln]?$`) // as Java and JavaScript write one
	rounded = regexp.MustCompile(`^\d(\.\d+)?[eE]\+\d+$`)
	grouped = regexp.MustCompile(`^\d{1,3}([,_ ]\d{3})+$`)
)

// Find gives the words that are most like IDs, each once and in order, and how many more there are. So a status code
// beside a snowflake ID is left out, and a number alone is not. With no layout, no number is a snowflake ID.
func Find(text string, layout *snowflake.Layout) (found []Found, more int) {
	if trimmed := strings.TrimSpace(text); grouped.MatchString(trimmed) {
		text = strings.NewReplacer(",", "", "_", "", " ", "").Replace(trimmed)
	}
	text = unescape(text, func(rest string) bool { return beginsWithID(rest, layout) })
	best, seen := unlikely, map[string]bool{}
	for _, word := range words.FindAllString(text, -1) {
		one, how := read(word, layout)
		if how < best || seen[one.ID] {
			continue
		}
		if how > best {
			best, found, more = how, nil, 0
		}
		seen[one.ID] = true
		if len(found) < MaxFound {
			found = append(found, one)
		} else {
			more++
		}
	}
	return found, more
}

// beginsWithID is false of the two digits of an escape and an ObjectId, which together pass for a ULID.
func beginsWithID(text string, layout *snowflake.Layout) bool {
	word := words.FindString(text)
	one, how := read(word, layout)
	if one.Kind == "ulid" {
		_, isObjectID := uuid.Decode(word[2:])
		return !isObjectID
	}
	return how == likely
}

func read(word string, layout *snowflake.Layout) (Found, likelihood) {
	if digits := number.FindStringSubmatch(word); digits != nil {
		return readNumber(digits[1], layout)
	}
	if rounded.MatchString(word) {
		return Found{ID: word, Kind: "rounded"}, possible
	}
	parts, known := uuid.Decode(word)
	found := Found{ID: parts.ID, Kind: parts.Kind, Text: &parts}
	switch {
	case !known:
		return Found{}, no
	case parts.Kind == "uuid" && !strings.Contains(word, "-"):
		return found, possible
	}
	return found, likely
}

func readNumber(digits string, layout *snowflake.Layout) (Found, likelihood) {
	plain := Found{ID: digits, Kind: "number"}
	if layout == nil {
		return plain, unlikely
	}
	parts, err := layout.Decode(digits)
	if err != nil || parts.ID < smallestLikely {
		return plain, unlikely
	}
	found := Found{ID: digits, Kind: "snowflake", Snowflake: &parts}
	if parts.UnixMS < layout.EpochMS+(7*24*time.Hour).Milliseconds() { // where a Unix time in milliseconds or microseconds lands
		return found, possible
	}
	return found, likely
}

var codeWords = regexp.MustCompile(`[\w.-]*\w`)

// Codes gives the words of a text that may be codes of an opaque biz, each once and in order, and how many more there are.
func Codes(text string, isCode func(word string) bool) (codes []string, more int) {
	text = unescape(text, func(rest string) bool { return isCode(codeWords.FindString(rest)) })
	for _, word := range codeWords.FindAllString(text, -1) {
		switch {
		case slices.Contains(codes, word) || !isCode(word):
		case len(codes) < MaxFound:
			codes = append(codes, word)
		default:
			more++
		}
	}
	return codes, more
}
