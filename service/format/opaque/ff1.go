package opaque

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/bits"
)

const rounds = 10

// halves is a text of some radix: the values of its first half, and of the rest. Each is below 2^63.
type halves struct{ left, right uint64 }

// ff1 permutes all the texts of one radix and length.
type ff1 struct {
	block  cipher.Block
	moduli [2]uint64 // of the left half, and the right
	size   int       // the bytes that hold a half
	// Each round's CBC-MAC ends in one block that has the round and the half.
	chain [16]byte // the MAC of the blocks before that
	last  [16]byte // that block, with only the end of the tweak in it
}

// newFF1 takes a tweak, though only NIST's samples have one.
func newFF1(hexKey string, radix uint64, length int, tweak []byte) (*ff1, error) {
	key, hexErr := hex.DecodeString(hexKey)
	block, err := aes.NewCipher(key)
	if hexErr != nil || err != nil {
		return nil, errors.New("the opaque key is not an AES key in hexadecimal")
	}
	left := length / 2
	c := &ff1{block: block, moduli: [2]uint64{power(radix, left), power(radix, length-left)}}
	c.size = (bits.Len64(c.moduli[1]-1) + 7) / 8

	message := []byte{1, 2, 1, 0, 0, byte(radix), rounds, byte(left), 0, 0, 0, byte(length), 0, 0, 0, byte(len(tweak))}
	message = append(append(message, tweak...), make([]byte, 1+c.size)...)
	message = append(message, make([]byte, -len(message)&(aes.BlockSize-1))...)
	for ; len(message) > aes.BlockSize; message = message[aes.BlockSize:] {
		subtle.XORBytes(c.chain[:], c.chain[:], message)
		block.Encrypt(c.chain[:], c.chain[:])
	}
	copy(c.last[:], message)
	return c, nil
}

func power(radix uint64, exponent int) uint64 {
	n := uint64(1)
	for range exponent {
		n *= radix
	}
	return n
}

// round is the Feistel function, reduced to the half that it is added to. scratch has 16 bytes.
func (c *ff1) round(scratch []byte, i int, half uint64) uint64 {
	clear(scratch)
	binary.BigEndian.PutUint64(scratch[8:], half)
	scratch[15-c.size] = byte(i)
	subtle.XORBytes(scratch, scratch, c.last[:])
	subtle.XORBytes(scratch, scratch, c.chain[:])
	c.block.Encrypt(scratch, scratch)
	// FF1 takes the first 8 bytes of the result for a half of up to 4, and 12 for a longer one.
	if c.size <= 4 {
		return binary.BigEndian.Uint64(scratch) % c.moduli[i%2]
	}
	return bits.Rem64(uint64(binary.BigEndian.Uint32(scratch)), binary.BigEndian.Uint64(scratch[4:]), c.moduli[i%2])
}

func (c *ff1) encrypt(scratch []byte, h halves) halves {
	for i := range rounds {
		h = halves{h.right, (h.left + c.round(scratch, i, h.right)) % c.moduli[i%2]}
	}
	return h
}

func (c *ff1) decrypt(scratch []byte, h halves) halves {
	for i := rounds - 1; i >= 0; i-- {
		h = halves{(h.right + c.moduli[i%2] - c.round(scratch, i, h.left)) % c.moduli[i%2], h.left}
	}
	return h
}

func (c *ff1) split(n int64) halves { return halves{uint64(n) / c.moduli[1], uint64(n) % c.moduli[1]} }

// join is the value of a whole text, if that is below 2^63.
func (c *ff1) join(h halves) (n int64, fits bool) {
	high, low := bits.Mul64(h.left, c.moduli[1])
	sum, carry := bits.Add64(low, h.right, 0)
	return int64(sum), high == 0 && carry == 0 && sum>>63 == 0
}
