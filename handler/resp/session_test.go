package resp

import (
	"bytes"
	"context"
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/handler/metrics"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

type counting struct{ last int64 }

func (c *counting) Draw(_ context.Context, r biz.Request, batch *service.Batch) error {
	batch.Add(dao.Range{First: c.last + 1, Last: c.last + r.Count, Stride: 1})
	c.last += r.Count
	return nil
}

// play feeds input in pieces of a size, and checks that neither buffer outgrows its bound.
func play(t *testing.T, input []byte, size int) []byte {
	s := session{server: NewServer(new(counting), metrics.New(metrics.Config{}), "test"), protocol: 2}
	var sent, rest []byte
	flush := func() bool {
		if len(s.out) > 2*maxBuffer+1024 {
			t.Fatalf("%d bytes of answers were held", len(s.out))
		}
		sent, s.out = append(sent, s.out...), s.out[:0]
		return true
	}
	for open := true; open && len(input) > 0; flush() {
		n := min(size, len(input), maxBuffer-len(rest))
		rest, open = s.answer(append(rest, input[:n]...), flush)
		if input = input[n:]; len(rest) >= maxBuffer {
			t.Fatalf("%d bytes of a command were held", len(rest))
		}
	}
	return sent
}

func FuzzCommands(f *testing.F) {
	for _, seed := range []string{
		"*2\r\n$4\r\nINCR\r\n$1\r\na\r\n", "INCRBY a 5\r\nPING\r\n", "HELLO 3 AUTH u p SETNAME n\r\nCONFIG GET save\r\n", "*1\r\n$-5\r\n", "*-1\r\n", "\"a\r\nb\"\r\n",
		string(bytes.Repeat([]byte("INFO\n"), 3000)),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		whole, pieces := play(t, input, maxBuffer), play(t, input, 7)
		if !bytes.Equal(whole, pieces) {
			t.Fatalf("whole, the input got %.200q; in pieces, %.200q", whole, pieces)
		}
	})
}
