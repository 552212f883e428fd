package service

import "strings"

// Luhn is the check character for a text, by Luhn's rule in the base of an alphabet, which must be even. It catches any one wrong
// character, and nearly every swap of two neighbours. Characters outside the alphabet do not count.
func Luhn(text []byte, alphabet string) byte {
	base, sum, doubled := len(alphabet), 0, true
	for i := len(text) - 1; i >= 0; i-- {
		value := strings.IndexByte(alphabet, text[i])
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
