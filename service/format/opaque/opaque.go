// Package opaque hides a count behind a keyed permutation of the codes of one length: FF1, of NIST SP 800-38G, with AES.
// A permutation cannot map two counts to one ID.
//
// A key for digits can be made for a stride and a residue. It then permutes only the numbers that leave that
// residue, so its IDs cannot collide with those of a key for another residue.
package opaque

import (
	"cmp"
	"crypto/aes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/idmint/idmint/service"
)

// The lengths of a code of digits.
const (
	MinDigits = 6
	MaxDigits = 18
)

const maxPrefix = 32

// Shape is what a code looks like: the prefix, so many characters of the alphabet, and then any check character.
type Shape struct {
	Length   int
	Alphabet string // empty for digits
	Check    bool
	Prefix   string
}

// IsNumber reports whether the codes are digits, and nothing else.
func (s Shape) IsNumber() bool { return s == Shape{Length: s.Length} }

// Cipher is the permutation. It is a service.Format.
type Cipher struct {
	shape    Shape
	alphabet alphabet
	ff1      *ff1
	capacity int64
	// With a stride, it permutes the places from 0 to last. The number at a place is place × stride + residue.
	stride, residue, last int64
}

// New makes the permutation of the codes of a shape.
func New(key string, shape Shape) (*Cipher, error) {
	letters, known := alphabets()[cmp.Or(shape.Alphabet, Digits)]
	switch {
	case !known:
		return nil, fmt.Errorf("opaque.alphabet must be digits, base32 or base62, not %.40q", shape.Alphabet)
	case shape.Alphabet == "" && (shape.Length < MinDigits || shape.Length > MaxDigits):
		return nil, fmt.Errorf("opaque.digits must be from %d to %d, not %d", MinDigits, MaxDigits, shape.Length)
	case shape.Length < letters.shortest || shape.Length > letters.longest:
		return nil, fmt.Errorf("opaque.length must be from %d to %d in %s, not %d", letters.shortest, letters.longest, shape.Alphabet, shape.Length)
	case len(shape.Prefix) > maxPrefix || strings.Trim(shape.Prefix, alphabets()[Base62].symbols+"_-.") != "":
		return nil, fmt.Errorf("opaque.prefix may have up to %d ASCII letters, digits and _ - . but is %.40q", maxPrefix, shape.Prefix)
	}
	c := &Cipher{shape: shape, alphabet: letters, capacity: math.MaxInt64}
	if c.codes() < math.MaxInt64 {
		c.capacity = int64(power(letters.radix(), shape.Length) - 1)
	}
	var secret string
	c.stride, c.residue, secret = parseKey(key)
	c.last = max(c.capacity-c.residue, 0) / c.stride
	length := shape.Length
	if c.stride > 1 {
		length = max(len(strconv.FormatInt(c.last, 10)), MinDigits)
	}
	if c.stride > 1 && shape.Alphabet != "" {
		return nil, errors.New("an opaque biz with a stride must have digits, since only numbers leave a residue")
	}
	var err error
	c.ff1, err = newFF1(secret, letters.radix(), length, nil)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// codes is how many there are of this shape.
func (c *Cipher) codes() float64 {
	return math.Pow(float64(c.alphabet.radix()), float64(c.shape.Length))
}

// Share is the part of all codes that so many counts take. Anyone can work out a check character, so that adds nothing.
func (c *Cipher) Share(counts int64) float64 { return min(float64(counts)/c.codes(), 1) }

// Suits reports whether the key can serve a biz with this stride and residue.
func (c *Cipher) Suits(stride, residue int64) bool {
	return c.stride == 1 || (c.stride == stride && c.residue == residue)
}

// walk applies a step of FF1 again while the result is beyond the last place, which keeps it a permutation. It is for digits.
func (c *Cipher) walk(scratch []byte, n int64, step func(*ff1, []byte, halves) halves) int64 {
	for place := n / c.stride; ; {
		place, _ = c.ff1.join(step(c.ff1, scratch, c.ff1.split(place))) // 18 digits fit
		if place <= c.last {
			return place*c.stride + c.residue
		}
	}
}

// Number implements service.Numbering, if the shape IsNumber.
func (c *Cipher) Number(n int64) int64 { return c.walk(make([]byte, aes.BlockSize), n, (*ff1).encrypt) }

// Capacity is the highest count.
func (c *Cipher) Capacity() int64 { return c.capacity }

// Width implements service.Format.
func (c *Cipher) Width() int {
	if c.shape.Check {
		return len(c.shape.Prefix) + c.shape.Length + 1
	}
	return len(c.shape.Prefix) + c.shape.Length
}

// Append implements service.Format. It computes in dst's spare room, so as not to allocate.
func (c *Cipher) Append(dst []byte, n int64) []byte {
	dst = slices.Grow(append(dst, c.shape.Prefix...), max(aes.BlockSize, c.shape.Length))
	start := len(dst)
	scratch, code := dst[start:][:aes.BlockSize], dst[start:][:c.shape.Length]
	if c.shape.Alphabet == "" {
		dst = service.AppendPadded(dst, c.walk(scratch, n, (*ff1).encrypt), c.shape.Length)
	} else {
		h := c.ff1.encrypt(scratch, c.ff1.split(n))
		c.alphabet.write(code[:len(code)/2], h.left)
		c.alphabet.write(code[len(code)/2:], h.right)
		dst = dst[:start+len(code)]
	}
	if c.shape.Check {
		dst = append(dst, service.Luhn(dst[start:], c.alphabet.symbols))
	}
	return dst
}
