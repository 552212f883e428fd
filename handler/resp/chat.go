package resp

import (
	"fmt"
	"strings"

	"github.com/tidwall/redcon"
)

// chat answers what clients say when they connect.
func (s *session) chat(name string, args [][]byte) {
	switch n := len(args); {
	case name == "PING" && n == 0:
		s.out = redcon.AppendString(s.out, "PONG")
	case (name == "PING" || name == "ECHO") && n == 1:
		s.out = redcon.AppendBulk(s.out, args[0])
	case name == "AUTH" && (n == 1 || n == 2): // tokens belong to bizs, so INCR checks it
		s.token, s.out = string(args[n-1]), redcon.AppendOK(s.out)
	case name == "HELLO":
		s.hello(args)
	case name == "CLIENT" && n == 3 && is(args[0], "SETINFO") && is(args[1], "LIB-NAME"):
		s.rounds = s.rounds || readsDoubles(string(args[2])) // a wrapper may give its own name afterwards
		s.out = redcon.AppendOK(s.out)
	case name == "SELECT" && n == 1, name == "CLIENT" && n > 1 && (is(args[0], "SETINFO") || is(args[0], "SETNAME")):
		s.out = redcon.AppendOK(s.out)
	case name == "COMMAND":
		s.out = redcon.AppendArray(s.out, 0)
	case name == "CONFIG" && n == 2 && is(args[0], "GET"):
		s.out = redcon.AppendBulk(redcon.AppendBulk(s.appendMap(1), args[1]), nil)
	case name == "INFO":
		s.out = redcon.AppendBulkString(s.out, "# Server\r\nredis_version:7.0.0\r\nredis_mode:standalone\r\nidmint_version:"+s.server.version+
			"\r\n# Persistence\r\nloading:0\r\n# Replication\r\nrole:master\r\n")
	case strings.HasPrefix(name, "EVAL") || name == "SCRIPT": // on "unknown command", Redisson sends it again for ever
		s.refuse("ERR invalid: idmint runs no scripts; send INCR by itself. A series needs no expiry")
	case name == "AUTH" || name == "PING" || name == "ECHO" || name == "SELECT":
		s.refuseArguments(name)
	default:
		s.refuse("ERR unknown command %.40q; idmint has INCR and INCRBY", name)
	}
}

// readsDoubles reports whether a library reads an integer into a JavaScript number. A name may go on, as those of forks
// and "ioredis(bullmq_v5)" do.
func readsDoubles(library string) bool {
	name, _, _ := strings.Cut(strings.ToLower(library), "(")
	return strings.Contains(name, "ioredis") || strings.Contains(name, "iovalkey") || strings.Contains(name, "node-redis")
}

// hello agrees on RESP 2 or 3. Of the answers here, only maps and nulls differ between them.
func (s *session) hello(args [][]byte) {
	if len(args) > 0 {
		if !is(args[0], "2") && !is(args[0], "3") {
			s.refuse("NOPROTO unsupported protocol version")
			return
		}
		s.protocol = int(args[0][0] - '0')
	}
	for i := 1; i+2 < len(args); i += 2 { // SETNAME, which may come first, takes one word
		if is(args[i], "AUTH") {
			s.token = string(args[i+2])
		}
	}
	s.out = s.appendMap(7)
	for _, word := range []string{"server", "redis", "version", "7.0.0", "mode", "standalone", "role", "master", "proto"} {
		s.out = redcon.AppendBulkString(s.out, word)
	}
	s.out = redcon.AppendInt(s.out, int64(s.protocol))
	s.out = redcon.AppendInt(redcon.AppendBulkString(s.out, "id"), 1)
	s.out = redcon.AppendArray(redcon.AppendBulkString(s.out, "modules"), 0)
}

func (s *session) refuseArguments(name string) {
	s.refuse("ERR wrong number of arguments for '%s' command", strings.ToLower(name))
}

func (s *session) appendNull() []byte {
	if s.protocol == 3 {
		return append(s.out, "_\r\n"...)
	}
	return redcon.AppendNull(s.out)
}

func (s *session) appendMap(pairs int) []byte {
	if s.protocol == 3 {
		return fmt.Appendf(s.out, "%%%d\r\n", pairs)
	}
	return redcon.AppendArray(s.out, 2*pairs)
}
