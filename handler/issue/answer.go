package issue

import (
	"io"
	"sync"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// chunkSize bounds the memory of an answer in flight, however many IDs it has. An answer up to this
// size leaves in one write.
const chunkSize = 64 << 10

const maxPooledRanges = 1024

// An ID with a format, above all an opaque one, takes up to a hundred times as long to write as a plain one. So lists of over
// costlyCount take turns, each for a piece, on half of the cores, and other requests do not queue behind them.
const (
	costlyCount = 200
	pieceSize   = 4 << 10
)

// Shape is the text around and between the IDs of an answer. Each is made once, so that an answer
// allocates nothing for it.
type Shape struct {
	contentType          []string
	open, between, close string
}

// JSON makes a shape of JSON.
func JSON(open, between, end string) *Shape {
	return &Shape{[]string{"application/json"}, open, between, end}
}

// TextType is the Content-Type of plain text.
const TextType = "text/plain; charset=utf-8"

// Text makes a shape of plain text.
func Text(between, end string) *Shape { return &Shape{[]string{TextType}, "", between, end} }

// answer is the reusable memory of one request. It reads as the text of its batch, which that uses up.
type answer struct {
	pool   *sync.Pool
	turns  chan struct{}
	batch  service.Batch
	shape  *Shape
	done   int // ranges of the batch that have been encoded
	chunk  []byte
	unread []byte
}

// length is that of the whole text, before any is encoded.
func (a *answer) length() int64 {
	ids, bytes := a.batch.Size()
	return bytes + (ids-1)*int64(len(a.shape.between)) + int64(len(a.shape.open)+len(a.shape.close))
}

// begin encodes the first chunk, and reports whether that is all.
func (a *answer) begin() (whole bool) {
	a.done = 0
	a.encode(a.shape.open)
	return a.done == len(a.batch.Ranges)
}

func (a *answer) encode(before string) {
	chunk, costly := a.chunk[:0], a.isCostly()
	for ; a.done < len(a.batch.Ranges) && len(chunk) < chunkSize; before = a.shape.between {
		r := &a.batch.Ranges[a.done]
		var n int64
		chunk, n = a.appendRange(append(chunk, before...), *r, costly)
		if n == r.Len() {
			a.done++
		} else {
			*r = r.Skip(n)
		}
	}
	if a.done == len(a.batch.Ranges) {
		chunk = append(chunk, a.shape.close...)
	}
	a.chunk, a.unread = chunk, chunk
}

func (a *answer) isCostly() bool {
	if a.batch.Format == nil {
		return false
	}
	ids, _ := a.batch.Size()
	return ids > costlyCount
}

func (a *answer) appendRange(chunk []byte, r dao.Range, costly bool) ([]byte, int64) {
	if !costly {
		return a.batch.AppendRange(chunk, r, a.shape.between, chunkSize)
	}
	a.turns <- struct{}{}
	defer func() { <-a.turns }()
	return a.batch.AppendRange(chunk, r, a.shape.between, min(len(chunk)+pieceSize, chunkSize))
}

func (a *answer) Read(p []byte) (int, error) {
	if len(a.unread) == 0 {
		if a.done == len(a.batch.Ranges) {
			return 0, io.EOF
		}
		a.encode(a.shape.between)
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

func (a *answer) Close() error {
	if cap(a.batch.Ranges) <= maxPooledRanges {
		a.pool.Put(a)
	}
	return nil
}
