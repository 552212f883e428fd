package resp

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/handler/metrics"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/test/check"
)

// defined is a catalog in which every code is a series.
type defined struct{}

func (defined) Peek(context.Context, biz.Request) (dao.Biz, error) {
	return dao.Biz{Counter: dao.Counter{Parent: "a"}}, nil
}

func (d defined) Definition(ctx context.Context, r biz.Request) (dao.Biz, error) {
	return d.Peek(ctx, r)
}

type counting struct {
	defined
	mu   sync.Mutex
	last map[string]int64
}

// TryDraw fails now and then, so that some increments wait together.
func (c *counting) TryDraw(r biz.Request, batch *service.Batch) bool {
	return c.last[r.Code]%3 != 2 && c.Draw(context.Background(), r, batch) == nil
}

func (c *counting) Draw(_ context.Context, r biz.Request, batch *service.Batch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	batch.Add(dao.Range{First: c.last[r.Code] + 1, Last: c.last[r.Code] + r.Count, Stride: 1})
	c.last[r.Code] += r.Count
	return nil
}

// play feeds input in pieces of a size, and checks that neither buffer outgrows its bound.
func play(t *testing.T, input []byte, size int) []byte {
	s := session{server: NewServer(&counting{last: map[string]int64{}}, metrics.New(metrics.Config{}), "test", time.Minute), protocol: 2}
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
		"INCR a\nINCR a\nINCR a\nMULTI\nINCR a\nEXPIRE a 1\nINCR a\nEXEC\nGET a\n", "MULTI\nINCR a\nINFO\nEXEC\nMULTI\nDISCARD\nSET a 0 NX\n",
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

// hanging is a catalog whose database does not answer.
type hanging struct{ defined }

func (hanging) TryDraw(biz.Request, *service.Batch) bool { return false }

func (hanging) Draw(ctx context.Context, _ biz.Request, _ *service.Batch) error {
	<-ctx.Done()
	return service.Unavailable("the database", ctx.Err())
}

func TestAPipelineWaitsForOneTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := session{server: NewServer(hanging{}, metrics.New(metrics.Config{}), "test", 2*time.Second), protocol: 2}
		for _, wait := range []time.Duration{2 * time.Second, 100 * time.Millisecond} { // its first read, and a later one
			began := time.Now()
			s.answer([]byte("INCR a\nINCR a\nINCR b\nINCRBY c 5\nINCR a\nINCR d\nINCR e\n"), func() bool { return true })
			check.Is(t, "the wait", time.Since(began), wait)
		}
		check.Is(t, "the errors", bytes.Count(s.out, []byte("-ERR store_unavailable")), 14)
	})
}

func TestAMultiHasABound(t *testing.T) {
	answers := string(play(t, []byte("MULTI\n"+strings.Repeat("INCR a\n", maxQueued+1)+"EXEC\nINCR a\n"), maxBuffer))
	check.Has(t, answers, "may queue 1000 commands")
	check.Has(t, answers, "previous errors.\r\n:1\r\n")
}

func TestAClientThatWouldRoundAnIDGetsAString(t *testing.T) {
	const (
		commands = "INCR a\nINCR a\nINCRBY a 48\nMULTI\nINCR a\nEXEC\nINCR small\n"
		integers = ":9007199254740944\r\n:9007199254740945\r\n:9007199254740993\r\n+OK\r\n+QUEUED\r\n*1\r\n:9007199254740994\r\n:1\r\n"
		texts    = ":9007199254740944\r\n$16\r\n9007199254740945\r\n$16\r\n9007199254740993\r\n+OK\r\n+QUEUED\r\n*1\r\n$16\r\n9007199254740994\r\n:1\r\n"
	)
	for greeting, want := range map[string]string{
		"LIB-NAME ioredis":                                texts,
		"lib-name node-redis(shop_v1)":                    texts,
		"LIB-NAME iovalkey":                               texts,
		"LIB-NAME ioredis\nCLIENT SETINFO LIB-NAME queue": texts,
		"LIB-NAME go-redis(ioredis-port,go1.26)":          integers,
		"LIB-VER ioredis":                                 integers,
	} {
		catalog := &counting{last: map[string]int64{"a": 9007199254740943}}
		s := session{server: NewServer(catalog, metrics.New(metrics.Config{}), "test", time.Minute), protocol: 2}
		s.answer([]byte("CLIENT SETINFO "+greeting+"\n"+commands), func() bool { return true })
		greeted := strings.Repeat("+OK\r\n", 1+strings.Count(greeting, "\n"))
		check.Is(t, "the answer after "+greeting, string(s.out), greeted+want)
	}
}
