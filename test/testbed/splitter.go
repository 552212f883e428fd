//go:build linux

package testbed

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"regexp"
	"sync/atomic"
)

// Splitter is a MySQL proxy that sends each plain SELECT outside a transaction to another database, as ProxySQL's
// usual rules send it to a replica. It switches databases on one connection, so both are on one server.
type Splitter struct {
	Address string
	Split   atomic.Int64 // how many statements went to the replica
}

var (
	plainSelect = regexp.MustCompile(`(?is)^\s*SELECT\b`)
	locking     = regexp.MustCompile(`(?i)FOR UPDATE|LOCK IN SHARE MODE`)
	begins      = regexp.MustCompile(`(?i)^(BEGIN|START TRANSACTION)`)
	ends        = regexp.MustCompile(`(?i)^(COMMIT|ROLLBACK)`)
)

// The first byte of a MySQL command.
const (
	useDatabase = 2
	query       = 3
)

// StartSplitter starts one.
func StartSplitter(t T, primary, replica *Database) *Splitter {
	s := &Splitter{Address: FreeAddress(t)}
	serve(t, s.Address, func(client net.Conn) { s.relay(client, primary, replica) })
	return s
}

func readPacket(from io.Reader) ([]byte, error) {
	packet := make([]byte, 4)
	if _, err := io.ReadFull(from, packet); err != nil {
		return nil, err
	}
	packet = append(packet, make([]byte, binary.LittleEndian.Uint32(packet)&0xffffff)...)
	_, err := io.ReadFull(from, packet[4:])
	return packet, err
}

func (s *Splitter) relay(client net.Conn, primary, replica *Database) {
	defer func() { _ = client.Close() }()
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", primary.Server.Address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	var switching atomic.Bool // the next reply is to a command of ours
	switched := make(chan struct{})
	go func() {
		defer close(switched)
		defer func() { _ = client.Close() }()
		for packet, err := readPacket(server); err == nil; packet, err = readPacket(server) {
			if switching.Swap(false) {
				switched <- struct{}{}
			} else {
				_, _ = client.Write(packet)
			}
		}
	}()
	inUse, inTransaction := primary, false
	for packet, err := readPacket(client); err == nil; packet, err = readPacket(client) {
		if packet[3] == 0 && packet[4] == query {
			statement, wanted := packet[5:], primary
			inTransaction = (inTransaction || begins.Match(statement)) && !ends.Match(statement)
			if !inTransaction && plainSelect.Match(statement) && !locking.Match(statement) {
				wanted = replica
				s.Split.Add(1)
			}
			if wanted != inUse {
				inUse = wanted
				switching.Store(true)
				_, _ = server.Write(append([]byte{byte(1 + len(wanted.Name)), 0, 0, 0, useDatabase}, wanted.Name...))
				<-switched
			}
		}
		_, _ = server.Write(packet)
	}
}
