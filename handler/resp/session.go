package resp

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/redcon"

	"github.com/idmint/idmint/handler/metrics"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

const maxIncrement = 1_000_000

// maxUnrounded is the highest integer up to which JavaScript's clients read all correctly. It is below 2^53, since
// node-redis 4 and 5 add the last digit's character before they subtract '0'.
const maxUnrounded = 1<<53 - '0'

// session is the state of one connection.
type session struct {
	server     *Server
	protocol   int
	rounds     bool // the client would round an integer above maxUnrounded
	token      string
	code       string // of the last INCR, to save making the string again
	args       [][]byte
	batch      service.Batch
	waiting    []increment // those that have no answer yet
	hurryUntil time.Time
	multi      *transaction // nil outside MULTI
	out        []byte
}

// answer runs the whole commands in input, and returns what is left. It calls flush whenever the
// answers fill their buffer.
func (s *session) answer(input []byte, flush func() bool) (rest []byte, open bool) {
	defer s.settle()
	for len(input) > 0 {
		complete, rest, err := s.parse(input)
		if err == nil && !complete && len(input) >= maxBuffer {
			err = errors.New("a command may take 16 KiB")
		}
		if err != nil {
			s.settle()
			s.refuse("ERR Protocol error: %s", strings.TrimPrefix(err.Error(), "Protocol error: "))
			return nil, false
		}
		if !complete {
			break
		}
		input = rest
		if (len(s.args) > 0 && !s.take(s.args, flush)) || (len(s.out) >= maxBuffer && !flush()) {
			return nil, false
		}
	}
	return input, true
}

func (s *session) parse(input []byte) (complete bool, rest []byte, err error) {
	defer func() {
		if recover() != nil { // redcon indexes with whatever length it is sent
			err = errors.New("invalid bulk length")
		}
	}()
	complete, s.args, _, rest, err = redcon.ReadNextCommand(input, s.args)
	return complete, rest, err
}

func (s *session) refuse(format string, args ...any) {
	s.out = redcon.AppendError(s.out, fmt.Sprintf(format, args...))
}

func is(word []byte, name string) bool { return bytes.EqualFold(word, []byte(name)) }

// take answers or queues one command, and reports whether the connection stays open.
func (s *session) take(command [][]byte, flush func() bool) bool {
	name, args := command[0], command[1:]
	if n := amount(name, args); n > 0 && s.multi == nil {
		s.increment(args[0], n)
		return true
	}
	s.settle()
	switch {
	case is(name, "QUIT"):
		s.out = redcon.AppendOK(s.out)
		return false
	case is(name, "POST") || is(name, "Host:"): // a web page is trying to speak to this port
		return false
	case s.multi != nil || is(name, "MULTI") || is(name, "EXEC") || is(name, "DISCARD"):
		return s.transact(command, flush)
	default:
		s.run(strings.ToUpper(string(name)), args)
	}
	return true
}

// run answers any command but a valid increment.
func (s *session) run(name string, args [][]byte) {
	switch command, onKey := keyCommand(name, args); {
	case !onKey:
		s.chat(name, args)
	case command == nil:
		s.refuseArguments(name)
	default:
		command(s, args)
	}
}

// amount is 0 unless a command is a valid INCR or INCRBY.
func amount(name []byte, args [][]byte) int64 {
	if is(name, "INCR") && len(args) == 1 {
		return 1
	}
	if is(name, "INCRBY") && len(args) == 2 {
		if n, err := strconv.ParseInt(string(args[1]), 10, 64); err == nil && n >= 1 && n <= maxIncrement {
			return n
		}
	}
	return 0
}

// increment answers with the last of n numbers in a row, as Redis would.
func (s *session) increment(key []byte, n int64) {
	if code := textOf(key); s.code != string(code) {
		s.code = string(code)
	}
	r := biz.Request{Code: s.code, Count: n, Token: s.token, Needs: biz.Numeric}
	if n > 1 {
		r.Needs = biz.Plain | biz.Unbroken | biz.Consecutive
	}
	s.batch.Reset()
	if len(s.waiting) == 0 && s.server.catalog.TryDraw(r, &s.batch) {
		s.reply(increment{last: s.batch.Number(s.batch.Ranges[len(s.batch.Ranges)-1].Last)})
	} else {
		s.waiting = append(s.waiting, increment{Request: r})
	}
}

func (s *session) reply(i increment) {
	err := i.err
	if err == nil {
		s.server.meter.Count(metrics.OK)
		s.out = s.appendID(i.last)
		return
	}
	s.server.meter.Count(transport.Code(err))
	s.fail(i.Code, err)
}

// appendID sends as a string an ID that the client would round, and so take for another.
func (s *session) appendID(id int64) []byte {
	if s.rounds && id > maxUnrounded {
		return redcon.AppendBulkInt(s.out, id)
	}
	return redcon.AppendInt(s.out, id)
}

func (s *session) fail(code string, err error) {
	switch {
	case errors.Is(err, service.ErrUnauthorized):
		s.refuse("NOAUTH biz %q needs one of its tokens; send it with AUTH", code)
	case errors.Is(err, service.ErrUnknownBiz):
		s.refuse("ERR unknown biz: %s", service.Detail(err))
	default:
		s.refuse("ERR %s: %s", transport.Code(err), service.Detail(err))
	}
}
