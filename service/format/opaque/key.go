package opaque

import (
	"crypto/rand"
	"fmt"
)

// residueKey is the form of a key for one residue.
const residueKey = "s%dr%d-%s"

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
