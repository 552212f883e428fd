package worker

import (
	"errors"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
)

var errHeld = errors.New("no node can claim one yet")

// choose picks the record to claim: this node's previous one, else a free one, else a new one. The
// choice cannot harm uniqueness, since a term starts above whatever its record had reserved.
func (k *Keeper) choose(roster dao.Roster, now int64, conflicts int) (dao.Worker, error) {
	ids := k.cfg.Workers
	lead := k.cfg.MaxLead.Milliseconds()
	if floor := roster.Header.Floor; floor > now+lead {
		return dao.Worker{}, &service.Failure{Kind: service.ErrNoWorker, Cause: errHeld,
			Detail: "the registry took over from one that could not be read, so every worker ID is reserved until " + clock.Format(floor)}
	}
	usable := func(w dao.Worker, by int64) bool {
		return !w.Live && w.ReservedUntil <= by && w.ID >= ids.First && w.ID <= ids.Last
	}
	// Our own last stamp may have been borrowed. Carrying on above it keeps IDs in order across a restart.
	if own, ok := lastClaimed(roster, k.cfg.Node); ok && usable(own, now+lead) {
		return own, nil
	}

	// Nodes that start together would all pick the first, so each conflict widens a random choice.
	wanted := 1 << min(2*conflicts, 6)
	var free, shunned, lapsed []dao.Worker
	recorded := make(map[int64]bool, len(roster.Workers))
	for _, w := range roster.Workers {
		recorded[w.ID] = true
		switch {
		case usable(w, now) && w.ID == k.shunned:
			shunned = append(shunned, w)
		case usable(w, now) && len(free) < wanted:
			free = append(free, w)
		case w.Live && usable(dao.Worker{ID: w.ID, ReservedUntil: w.ReservedUntil}, now):
			lapsed = append(lapsed, w) // its owner has let the window run out, so only the lease of a killed node is left
		}
	}
	for id, none := ids.First, len(free) == 0; none && id <= ids.Last && len(free) < wanted; id++ {
		if !recorded[id] {
			free = append(free, dao.Worker{ID: id})
		}
	}
	if len(free) == 0 {
		free = append(shunned, lapsed...)
	}
	if len(free) == 0 {
		return dao.Worker{}, service.Fail(service.ErrNoWorker,
			"worker IDs %d to %d are all in use, or still reserved by killed nodes; wait, try another node, or widen snowflake.workers",
			ids.First, ids.Last)
	}
	return free[k.cfg.Random(int64(len(free)))], nil
}

func (k *Keeper) isScarce(roster dao.Roster, now int64) bool {
	var taken int64
	for _, w := range roster.Workers {
		if (w.Live || w.ReservedUntil > now) && w.ID >= k.cfg.Workers.First && w.ID <= k.cfg.Workers.Last {
			taken++
		}
	}
	return 2*taken >= k.cfg.Workers.Len()
}

// lastClaimed is the record that a node's name claimed last, by the registry's order.
func lastClaimed(roster dao.Roster, node string) (last dao.Worker, found bool) {
	for _, w := range roster.Workers {
		if w.Node == node && (!found || w.ClaimOrder > last.ClaimOrder) {
			last, found = w, true
		}
	}
	return last, found
}

func nextClaimOrder(roster dao.Roster) int64 {
	var order int64
	for _, w := range roster.Workers {
		order = max(order, w.ClaimOrder)
	}
	return order + 1
}
