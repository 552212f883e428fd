package handler

import (
	"io"

	"github.com/idmint/idmint/service"
)

// chunkSize bounds the memory of an answer in flight, however many IDs it has.
const chunkSize = 16 << 10

// shape is the text around and between the IDs of an answer.
type shape struct {
	contentType          []string
	open, between, close string
}

// shapes are made once, so that an answer allocates nothing for them.
type shapes struct{ one, many, text, bare, tinyid, tinyidSimple shape }

func newShapes() shapes {
	json, text := []string{"application/json"}, []string{"text/plain; charset=utf-8"}
	return shapes{
		one:          shape{json, `{"id":"`, "", `"}`},
		many:         shape{json, `{"ids":["`, `","`, `"]}`},
		text:         shape{text, "", "\n", "\n"},
		bare:         shape{text, "", "", ""},
		tinyid:       shape{json, `{"data":[`, ",", `],"code":200,"message":""}`},
		tinyidSimple: shape{text, "", ",", ""},
	}
}

func (s *shapes) of(q query) *shape {
	switch {
	case q.text:
		return &s.text
	case q.many:
		return &s.many
	}
	return &s.one
}

// scratch is the reusable memory of one request.
type scratch struct {
	batch           service.Batch
	chunk, gathered []byte
}

// length is that of the whole answer.
func (s *scratch) length(shape *shape) int64 {
	ids, bytes := s.batch.Size()
	return bytes + (ids-1)*int64(len(shape.between)) + int64(len(shape.open)+len(shape.close))
}

// encode writes the batch. If the caller has gone, its IDs are a gap.
func (s *scratch) encode(w io.Writer, shape *shape) {
	chunk, before := s.chunk[:0], shape.open
	for n := range s.batch.Numbers() {
		chunk, before = s.batch.Append(append(chunk, before...), n), shape.between
		if len(chunk) >= chunkSize {
			if _, err := w.Write(chunk); err != nil {
				return
			}
			chunk = chunk[:0]
		}
	}
	s.chunk = append(chunk, shape.close...)
	_, _ = w.Write(s.chunk)
}
