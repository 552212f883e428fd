package uuid

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/oklog/ulid/v2"
	"go.jetify.com/typeid"

	"github.com/idmint/idmint/service/clock"
)

// Parts is what an ID of text says of itself.
type Parts struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"` // uuid, ulid, typeid or objectid
	Time    string `json:"time,omitempty"`
	UnixMS  int64  `json:"unix_ms,omitempty"`
	Version int    `json:"version,omitempty"` // of a UUID
	Prefix  string `json:"prefix,omitempty"`  // of a TypeID
	UUID    string `json:"uuid,omitempty"`    // that has the same bits as a ULID or a TypeID
}

// Decode takes apart a UUID, a ULID, a TypeID or an ObjectId. A TypeID with no prefix reads as a ULID.
func Decode(text string) (parts Parts, known bool) {
	text = strings.Trim(text, "\ufeff \t\r\n\"")
	if strings.Trim(text, "0123456789") == "" { // a number that is too long for a snowflake ID is a slip
		return Parts{}, false
	}
	if id, err := uuid.Parse(text); err == nil {
		return Parts{ID: id.String(), Kind: "uuid", Version: int(id.Version())}.stampedAs(id), true
	}
	if id, err := ulid.ParseStrict(text); err == nil {
		return Parts{ID: id.String(), Kind: "ulid", UUID: uuid.UUID(id).String()}.at(int64(id.Time())), true
	}
	if id, err := typeid.FromString(text); err == nil && text != "" && !strings.HasSuffix(text, "_") {
		return Parts{ID: id.String(), Kind: "typeid", Prefix: id.Prefix(), UUID: id.UUID()}.stampedAs(uuid.UUID(id.UUIDBytes())), true
	}
	if id, err := hex.DecodeString(text); err == nil && len(id) == 12 {
		return Parts{ID: strings.ToLower(text), Kind: "objectid"}.at(int64(binary.BigEndian.Uint32(id)) * 1000), true
	}
	return Parts{}, false
}

func (p Parts) stampedAs(id uuid.UUID) Parts {
	if id.Version() != 1 && id.Version() != 7 {
		return p
	}
	return p.at(time.Unix(id.Time().UnixTime()).UnixMilli())
}

func (p Parts) at(ms int64) Parts {
	p.Time, p.UnixMS = clock.Format(ms), ms
	return p
}
