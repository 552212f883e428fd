package biz

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// Request is what a caller asks of a biz, on any route or listener.
type Request struct {
	Code   string
	Parent string // unless empty, the caller means a series of this biz, and Code is from SeriesCode
	Count  int64
	Token  string
	Needs  Needs

	Date          string // of the document, if that is not today
	Key           string // for the ledger
	KeyIsOptional bool   // a biz with no ledger ignores it
	TooLate       error  // unless nil, the answer for a key that is not in the ledger yet
}

// Needs is what a protocol requires of the IDs.
type Needs uint8

// They can be combined.
const (
	Numeric     Needs = 1 << iota // they are numbers, which only the period of a pattern can tell
	Plain                         // they are the counts themselves: no pattern, and not opaque
	Held                          // the caller will hand them out later, so the mode must promise no order
	Unbroken                      // they are one run
	Consecutive                   // there is no stride
	Listed                        // on Tinyid's tables, a biz with no token is closed, as in Tinyid
)

// MaxCountError is the cause of refusing a count above a biz's max_count.
type MaxCountError int64

func (e MaxCountError) Error() string { return fmt.Sprintf("max_count is %d", int64(e)) }

// Admit is the one place where a request is checked against a row, given the table and the stride of
// the deployment. It allocates only to refuse.
func Admit(r Request, row *dao.Biz, table dao.Table, stride int64) error {
	closed := r.Needs&Listed != 0 && table.Dialect == dao.DialectTinyid
	if row.Series { // which is not striped
		stride = 1
	}
	switch {
	case row.Deleted: // the source will say so, or find it created again
		return nil
	case (row.Tokens != "" || closed) && !hasToken(row.Tokens, r.Token):
		return service.Fail(service.ErrUnauthorized, "biz %q needs one of its tokens, as `Authorization: Bearer <token>` or ?token=", row.Code)
	case row.Series && row.Parent == "":
		return service.Invalid("biz %q counts by series; name one, as in ?series=20261225, or as the code %q", row.Code, row.Code+":20261225")
	case r.Parent != "" && r.Parent != row.Parent:
		return service.Invalid("the code %q is taken by another biz, so it cannot be a series of %q; use another name", row.Code, r.Parent)
	case row.MaxCount > 0 && r.Count > row.MaxCount && row.MaxCount == MostAtOnce(row):
		return &service.Failure{Kind: service.ErrInvalid, Cause: MaxCountError(row.MaxCount),
			Detail: fmt.Sprintf("biz %q gives at most %d IDs at once (its max_count); ask for fewer", row.Code, row.MaxCount)}
	case row.MaxRate > 0 && r.Count > Burst(row.MaxRate):
		return &service.Failure{Kind: service.ErrInvalid, Cause: MaxCountError(Burst(row.MaxRate)),
			Detail: fmt.Sprintf("biz %q gives at most %d IDs at once (ten seconds of its max_rate); ask for fewer", row.Code, Burst(row.MaxRate))}
	case r.Needs&Plain != 0 && row.Pattern != "":
		return service.Invalid("biz %q has a pattern, so its IDs are text; use /segment/get", row.Code)
	case r.Needs&Plain != 0 && row.OpaqueDigits != 0:
		return service.Invalid("biz %q is opaque, so its IDs form no range; use /segment/get", row.Code)
	case r.Needs&Numeric != 0 && !ShapeOf(row.Output).IsNumber():
		return service.Invalid("the IDs of biz %q are codes, and not numbers; use /segment/get", row.Code)
	case r.Needs&Held != 0 && (row.Mode == dao.ModeStrict || row.Mode == dao.ModeRedis):
		return service.Invalid("biz %q is in %s mode, whose order a held range would break; use /segment/get", row.Code, row.Mode)
	case r.Needs&Consecutive != 0 && max(stride, row.Stride) > 1:
		return service.Invalid("the numbers of biz %q have a stride of %d, so they are not consecutive; ask for one at a time", row.Code, max(stride, row.Stride))
	}
	return admitKey(r, row)
}

// hasToken compares hashes, so its timing says nothing of a token.
func hasToken(hashes, token string) bool {
	var text [2 * sha256.Size]byte
	sum := sha256.Sum256([]byte(token))
	hex.Encode(text[:], sum[:])
	for hash := range strings.SplitSeq(hashes, ",") {
		if hash == string(text[:]) {
			return true
		}
	}
	return false
}
