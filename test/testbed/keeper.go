//go:build linux

package testbed

import (
	"context"
	"net"
	"regexp"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"
)

// Keeper is a proxy that keeps its clients' idle connections open across a failover, as ProxySQL and RDS Proxy do.
// For PostgreSQL it is PgBouncer. For MySQL it logs in again behind the client's back, and repeats its SET statements.
type Keeper struct {
	Address string

	wire   *Tripwire // behind PgBouncer
	server atomic.Pointer[SQL]
}

var (
	databaseName = regexp.MustCompile(`test\d+\x00`)
	sets         = regexp.MustCompile(`(?i)^SET `)
)

// StartKeeper starts one in front of a server.
func StartKeeper(t T, server *SQL) *Keeper {
	t.Helper()
	if server.Section == "postgres" {
		wire := StartTripwire(t, server.Address)
		behind := &SQL{}
		_, behind.port, _ = net.SplitHostPort(wire.Address)
		// SCRAM costs its one thread 7 ms a login, and after a failover every node logs in again.
		return &Keeper{Address: behind.StartPgBouncer(t, "auth_type = md5"), wire: wire}
	}
	k := &Keeper{Address: FreeAddress(t)}
	k.server.Store(server)
	serve(t, k.Address, k.relay)
	return k
}

// Redirect sends all later statements to another server.
func (k *Keeper) Redirect(server *SQL) {
	k.server.Store(server)
	if k.wire != nil {
		k.wire.Redirect(server.Address)
	}
}

// kept is the server's side of one client's connection.
type kept struct {
	net.Conn
	to       *SQL
	awaited  atomic.Bool // a command has had no reply yet
	finished chan struct{}
}

func keep(server net.Conn, to *SQL, client net.Conn) *kept {
	c := &kept{Conn: server, to: to, finished: make(chan struct{})}
	go func() {
		defer close(c.finished)
		for packet, err := readPacket(server); err == nil; packet, err = readPacket(server) {
			c.awaited.Store(false)
			_, _ = client.Write(packet)
		}
		if c.awaited.Load() {
			_ = client.Close()
		}
	}()
	return c
}

func (k *Keeper) relay(client net.Conn) {
	defer func() { _ = client.Close() }()
	first := k.server.Load()
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", first.Address)
	if err != nil {
		return
	}
	server := keep(conn, first, client)
	defer func() { _ = server.Close() }()
	var hello []byte
	var settings [][]byte
	inTransaction := false
	for packet, err := readPacket(client); err == nil; packet, err = readPacket(client) {
		if hello == nil {
			hello = packet
		}
		isCommand := packet[3] == 0
		if to := k.server.Load(); isCommand && to != server.to && !inTransaction {
			_ = server.Close()
			<-server.finished
			conn, err := logIn(to, hello, settings)
			if err != nil {
				return
			}
			server = keep(conn, to, client)
		}
		if isCommand && packet[4] == query {
			inTransaction = (inTransaction || begins.Match(packet[5:])) && !ends.Match(packet[5:])
			if sets.Match(packet[5:]) && !inTransaction {
				settings = append(settings, packet)
			}
		}
		server.awaited.Store(true)
		select {
		case <-server.finished:
			return
		default:
			_, _ = server.Write(packet)
		}
	}
}

// logIn has the driver make a connection like the client's, and takes that over.
func logIn(to *SQL, hello []byte, settings [][]byte) (conn net.Conn, err error) {
	const foundRows = 2
	name := databaseName.Find(hello)
	cfg := mysql.NewConfig()
	cfg.User, cfg.Passwd, cfg.Net, cfg.Addr, cfg.DBName = "idmint", "db-secret", "tcp", to.Address, string(name[:len(name)-1])
	cfg.ClientFoundRows = hello[4]&foundRows != 0
	cfg.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return conn, err
	}
	connector, err := mysql.NewConnector(cfg)
	if err == nil {
		_, err = connector.Connect(context.Background())
	}
	for _, packet := range settings {
		if err == nil {
			_, _ = conn.Write(packet)
			_, err = readPacket(conn)
		}
	}
	return conn, err
}
