package cluster

import (
	"errors"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
)

// Store is how the nodes that can be seen find a store.
type Store struct {
	Name  string   `json:"store"` // database, registry or redis
	Kind  string   `json:"kind"`
	State string   `json:"state"` // up, down, or partly_down if some nodes reach it
	Nodes []string `json:"nodes"` // that do not
}

func (c *Cluster) stores(nodes []Node, readErr error) []Store {
	var stores []Store
	judge := func(name, kind string, uses, fails func(Node) bool) {
		s, users := Store{Name: name, Kind: kind, State: "up", Nodes: []string{}}, 0
		for _, n := range nodes {
			if n.visible() && uses(n) {
				users++
				if fails(n) {
					s.State, s.Nodes = "partly_down", append(s.Nodes, n.Name)
				}
			}
		}
		if len(s.Nodes) == users {
			s.State = "down"
		}
		if users > 0 {
			stores = append(stores, s)
		}
	}
	every := func(Node) bool { return true }
	judge("database", c.cfg.Database, every, func(n Node) bool { return n.has(alarm.DatabaseDown) })
	judge("registry", c.cfg.Registry, every, func(n Node) bool {
		return n.has(alarm.RegistryDown, alarm.RegistryChanged) || errors.Is(unreadable(readErr), service.ErrStoreUnavailable)
	})
	judge("redis", "redis", func(n Node) bool { return n.redis }, func(n Node) bool { return n.has(alarm.RedisDown) })
	return stores
}
