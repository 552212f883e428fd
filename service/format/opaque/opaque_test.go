package opaque

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/idmint/idmint/test/check"
)

// The nine samples that NIST publishes for FF1.
func TestNISTsSamples(t *testing.T) {
	const key = "2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94"
	for _, sample := range []struct {
		keyBits, radix int
		tweak, want    string
	}{
		{128, 10, "", "2433477484"}, {128, 10, "9876543210", "6124200773"}, {128, 36, "7777pqrs777", "a9tv40mll9kdu509eum"},
		{192, 10, "", "2830668132"}, {192, 10, "9876543210", "2496655549"}, {192, 36, "7777pqrs777", "xbj3kv35jrawxv32ysr"},
		{256, 10, "", "6657667009"}, {256, 10, "9876543210", "1001623463"}, {256, 36, "7777pqrs777", "xs8a0azh2avyalyzuwd"},
	} {
		letters, length := alphabet{symbols: "0123456789abcdefghijklmnopqrstuvwxyz"[:sample.radix]}, len(sample.want)
		read := func(text string) halves {
			return halves{letters.value(text[:length/2]), letters.value(text[length/2 : length])}
		}
		c, err := newFF1(key[:sample.keyBits/4], letters.radix(), length, []byte(sample.tweak))
		check.OK(t, err)
		check.Is(t, sample.want, c.encrypt(make([]byte, 16), read(letters.symbols)), read(sample.want))
		check.Is(t, "and back", c.decrypt(make([]byte, 16), read(sample.want)), read(letters.symbols))
	}
}

func TestItPermutesTheWholeSmallestDomain(t *testing.T) {
	for _, shape := range []Shape{{Length: MinDigits}, {Length: 4, Alphabet: Base32}} {
		c, _ := New(strings.Repeat("5e", 32), shape)
		seen, rises := make([]bool, c.Capacity()+1), 0.0
		var code []byte
		for n, last := int64(0), uint64(0); n <= c.Capacity(); n++ {
			code = c.Append(code[:0], n)
			id := c.alphabet.value(string(code))
			if seen[id] {
				t.Fatalf("%s comes twice", code)
			}
			if id > last {
				rises++
			}
			seen[id], last = true, id
		}
		if share := rises / float64(len(seen)); share < 0.49 || share > 0.51 {
			t.Errorf("%v of the IDs are above the one before, which reveals order", share)
		}
	}
}

func TestEveryShapeMapsBackAndCatchesASlip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{Digits, Base32, Base62}).Draw(t, "alphabet")
		letters := alphabets()[name]
		shape := Shape{
			Length: rapid.IntRange(letters.shortest, letters.longest).Draw(t, "length"), Alphabet: strings.TrimPrefix(name, Digits),
			Check: rapid.Bool().Draw(t, "check"), Prefix: rapid.SampledFrom([]string{"", "cus_", "LOT-1"}).Draw(t, "prefix"),
		}
		c, _ := New(fmt.Sprintf("%064x", rapid.Uint64().Draw(t, "key")), shape)
		n := rapid.Int64Range(0, c.Capacity()).Draw(t, "n")
		code := string(c.Append([]byte("x"), n))[1:]
		body := strings.TrimPrefix(code, shape.Prefix)
		typed := " " + body[:2] + "-" + body[2:]
		if letters.anyCase {
			typed = strings.NewReplacer("0", "O", "1", "l").Replace(strings.ToLower(typed))
		}
		for _, text := range []string{code, typed, strings.ToLower(shape.Prefix) + typed} {
			if read, err := c.Read(text); len(code) != c.Width() || read != (Reading{code, n}) {
				t.Fatalf("%d gives %s, and %q reads as %v, %v", n, code, text, read, err)
			}
		}
		slip := []byte(body)
		at := rapid.IntRange(0, len(slip)-1).Draw(t, "at")
		slip[at] = rapid.SampledFrom([]byte(strings.ReplaceAll(letters.symbols, body[at:at+1], ""))).Draw(t, "wrong")
		if _, err := c.Read(string(slip)); shape.Check && !errors.Is(err, ErrWrongCheck) {
			t.Fatalf("%s for %s gives %v", slip, code, err)
		}
	})
}

func TestAKeyForAResidueKeepsItsIDsThere(t *testing.T) {
	for _, c := range []struct{ digits, stride, residue int64 }{{6, 2, 0}, {6, 7, 6}, {7, 16, 1}, {9, 4999, 17}} {
		cipher, err := New(NewKey(c.stride, c.residue), Shape{Length: int(c.digits)})
		if err != nil {
			t.Fatal(err)
		}
		seen := map[int64]bool{}
		for n := c.residue; n <= cipher.Capacity(); n += c.stride {
			id := cipher.Number(n)
			if id%c.stride != c.residue || id > cipher.Capacity() || seen[id] {
				t.Fatalf("%+v: %d gives %d", c, n, id)
			}
			seen[id] = true
		}
		if read, err := cipher.Read(fmt.Sprint(cipher.Number(c.residue + c.stride))); read.Count != c.residue+c.stride || err != nil {
			t.Errorf("%+v: an ID maps back to %d", c, read.Count)
		}
		if _, err := cipher.Read(fmt.Sprint(c.residue + 1)); err == nil {
			t.Errorf("%+v: an ID of another residue has a count", c)
		}
	}
}
