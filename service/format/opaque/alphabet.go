package opaque

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// The names of the alphabets. That of digits is stored as no name.
const (
	Digits = "digits"
	Base32 = "base32"
	Base62 = "base62"
)

// alphabet is the characters of a code. FF1 needs a million codes, and each half of one must fit 63 bits. Digits must fit as a whole.
type alphabet struct {
	symbols           string
	shortest, longest int
	anyCase           bool
}

func alphabets() map[string]alphabet {
	return map[string]alphabet{
		Digits: {"0123456789", MinDigits, MaxDigits, true},
		Base32: {"0123456789ABCDEFGHJKMNPQRSTVWXYZ", 4, 24, true}, // Crockford's
		Base62: {"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", 4, 20, false},
	}
}

func (a alphabet) radix() uint64 { return uint64(len(a.symbols)) }

// write fills a text with a value.
func (a alphabet) write(text []byte, n uint64) {
	for i := len(text) - 1; i >= 0; i-- {
		text[i], n = a.symbols[n%a.radix()], n/a.radix()
	}
}

// value is that of a text which has only the alphabet's characters.
func (a alphabet) value(text string) (n uint64) {
	for _, symbol := range []byte(text) {
		n = n*a.radix() + uint64(strings.IndexByte(a.symbols, symbol))
	}
	return n
}

// tidy undoes what people do to a code as they type it.
func (a alphabet) tidy(typed string) string {
	return strings.Map(func(r rune) rune {
		if a.anyCase {
			r = unicode.ToUpper(r)
		}
		switch {
		case unicode.IsSpace(r) || unicode.Is(unicode.Dash, r):
			return -1
		case a.anyCase && r == 'O':
			return '0'
		case a.anyCase && (r == 'I' || r == 'L'):
			return '1'
		}
		return r
	}, width.Narrow.String(typed))
}
