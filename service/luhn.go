package service

import (
	"slices"
	"strings"
)

// Luhn is the check character for a text, by Luhn's rule in the base of an alphabet, which must be even. It catches any one wrong
// character, and nearly every swap of two neighbours. Characters outside the alphabet do not count.
func Luhn(text []byte, alphabet string) byte {
	base, sum, doubled := len(alphabet), 0, true
	for _, symbol := range slices.Backward(text) {
		value := strings.IndexByte(alphabet, symbol)
		if value < 0 {
			continue
		}
		if doubled {
			value = 2*value/base + 2*value%base
		}
		sum, doubled = sum+value, !doubled
	}
	return alphabet[(base-sum%base)%base]
}
