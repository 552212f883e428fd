// Package opaque hides a count behind a keyed permutation of the decimal numbers of one width: FF1, of
// NIST SP 800-38G, with AES and radix 10. A permutation cannot map two counts to one ID.
//
// A key can be made for a stride and a residue. It then permutes only the numbers that leave that
// residue, so its IDs cannot collide with those of a key for another residue.
package opaque

import (
	"crypto/aes"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"

	"github.com/idmint/idmint/service"
)

// The widths. FF1 needs a million values, and an int64 holds 18 digits.
const (
	MinDigits = 6
	MaxDigits = 18
)

// residueKey is the form of a key for one residue.
const residueKey = "s%dr%d-%s"

// Cipher is the permutation. It is a service.Format.
type Cipher struct {
	ff1    *ff1
	digits int
	// It permutes the places from 0 to last. The number at a place is place × stride + residue.
	stride, residue, last int64
}

// NewKey makes a key. With a stride above 1, it is for that residue alone.
func NewKey(stride, residue int64) string {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // it never fails
	if stride <= 1 {
		return fmt.Sprintf("%x", secret)
	}
	return fmt.Sprintf(residueKey, stride, residue, fmt.Sprintf("%x", secret[:16])) // AES-128, to fit the column
}

// parseKey gives a stride of 1 for a key that is for all numbers.
func parseKey(key string) (stride, residue int64, secret string) {
	_, err := fmt.Sscanf(key, residueKey, &stride, &residue, &secret)
	if err != nil || stride <= 1 || residue < 0 || residue >= stride {
		return 1, 0, key
	}
	return stride, residue, secret
}

// KeepsResidue reports whether a key was made for one residue.
func KeepsResidue(key string) bool {
	stride, _, _ := parseKey(key)
	return stride > 1
}

// New makes the permutation of the numbers of some digits.
func New(key string, digits int) (*Cipher, error) {
	if digits < MinDigits || digits > MaxDigits {
		return nil, fmt.Errorf("opaque.digits must be from %d to %d, not %d", MinDigits, MaxDigits, digits)
	}
	stride, residue, secret := parseKey(key)
	last := max(service.Largest(digits)-residue, 0) / stride
	permutation, err := withTweak(secret, max(len(strconv.FormatInt(last, 10)), MinDigits), nil)
	if err != nil {
		return nil, err
	}
	return &Cipher{ff1: permutation, digits: digits, stride: stride, residue: residue, last: last}, nil
}

// Suits reports whether the key can serve a biz with this stride and residue.
func (c *Cipher) Suits(stride, residue int64) bool {
	return c.stride == 1 || (c.stride == stride && c.residue == residue)
}

// permute encrypts again while the result is beyond the last place, which keeps it a permutation.
func (c *Cipher) permute(scratch []byte, n int64) int64 {
	place := c.ff1.encrypt(scratch, (n-c.residue)/c.stride)
	for place > c.last {
		place = c.ff1.encrypt(scratch, place)
	}
	return place*c.stride + c.residue
}

// Number implements service.Numbering.
func (c *Cipher) Number(n int64) int64 { return c.permute(make([]byte, aes.BlockSize), n) }

// Count maps an ID back to its count, if it is one that this cipher can give.
func (c *Cipher) Count(id int64) (count int64, ours bool) {
	if id < 0 || id > c.Capacity() || id%c.stride != c.residue {
		return 0, false
	}
	scratch := make([]byte, aes.BlockSize)
	place := c.ff1.decrypt(scratch, id/c.stride)
	for place > c.last {
		place = c.ff1.decrypt(scratch, place)
	}
	return place*c.stride + c.residue, true
}

// Capacity is the highest count, and the highest ID.
func (c *Cipher) Capacity() int64 { return service.Largest(c.digits) }

// Width implements service.Format.
func (c *Cipher) Width() int { return c.digits }

// Append implements service.Format. It computes in dst's spare room, so as not to allocate.
func (c *Cipher) Append(dst []byte, n int64) []byte {
	dst = slices.Grow(dst, aes.BlockSize)
	return service.AppendPadded(dst, c.permute(dst[len(dst):][:aes.BlockSize], n), c.digits)
}
