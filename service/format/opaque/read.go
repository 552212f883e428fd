package opaque

import (
	"crypto/aes"
	"errors"
	"fmt"
	"strings"

	"github.com/idmint/idmint/service"
)

// ErrWrongCheck means that a code was mistyped.
var ErrWrongCheck = errors.New("its check character is wrong, so it was mistyped")

// Reading is a code as it was issued, and its count.
type Reading struct {
	Code  string
	Count int64 // 0 if no count gives the code
}

// Read maps a code, as a person may have typed it, back to its count. The prefix may be left out.
func (c *Cipher) Read(typed string) (Reading, error) {
	width := c.Width() - len(c.shape.Prefix)
	code, prefix := c.alphabet.tidy(typed), c.alphabet.tidy(c.shape.Prefix)
	if len(code) == len(prefix)+width && strings.EqualFold(code[:len(prefix)], prefix) {
		code = code[len(prefix):]
	}
	if c.shape.IsNumber() && code != "" { // a column of integers drops its zeros
		code = strings.Repeat("0", max(width-len(code), 0)) + code
	}
	if len(code) != width || strings.Trim(code, c.alphabet.symbols) != "" {
		return Reading{}, fmt.Errorf("its IDs have %d %s, after any prefix", width, unitOf(c.shape))
	}
	body := code[:c.shape.Length]
	if c.shape.Check && code[len(body)] != service.Luhn([]byte(body), c.alphabet.symbols) {
		return Reading{}, ErrWrongCheck
	}
	count, err := c.count(body)
	return Reading{c.shape.Prefix + code, count}, err
}

func (c *Cipher) count(body string) (int64, error) {
	scratch := make([]byte, aes.BlockSize)
	if c.shape.Alphabet != "" {
		h := halves{c.alphabet.value(body[:len(body)/2]), c.alphabet.value(body[len(body)/2:])}
		if count, fits := c.ff1.join(c.ff1.decrypt(scratch, h)); fits {
			return count, nil
		}
		return 0, nil
	}
	id := int64(c.alphabet.value(body))
	if id%c.stride != c.residue {
		return 0, fmt.Errorf("its IDs leave %d when divided by %d", c.residue, c.stride)
	}
	return c.walk(scratch, id, (*ff1).decrypt), nil
}

func unitOf(shape Shape) string {
	if shape.Alphabet == "" {
		return Digits
	}
	return "characters of " + shape.Alphabet
}
