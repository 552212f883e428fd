package handler

import (
	"maps"
	"slices"
	"strings"

	"github.com/idmint/idmint/handler/admin"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
)

// The states of a node or of one generator.
const (
	stateReady       = "ready"
	stateDegraded    = "degraded"
	stateStarting    = "starting"
	stateDraining    = "draining"
	stateUnavailable = "unavailable"
)

func healthz(x transport.Exchange) error { return transport.SendJSON(x, admin.Readiness{Status: "ok"}) }

// readyz speaks for one generator, or for all that are enabled.
func (api *API) readyz(generator string) transport.Endpoint {
	return func(x transport.Exchange) error {
		r := api.readiness(generator)
		if r.Status != stateReady && r.Status != stateDegraded {
			return service.Fail(transport.ErrNotReady, "%s", strings.TrimSuffix("this node is "+r.Status+": "+r.Detail, ": "))
		}
		return transport.SendJSON(x, r)
	}
}

func (api *API) healths(only string) map[string]service.Health {
	healths := map[string]service.Health{}
	if api.cfg.Catalog != nil && only != "snowflake" {
		healths["segment"] = api.cfg.SegmentHealth()
	}
	if api.cfg.Keeper != nil && only != "segment" {
		healths["snowflake"] = api.cfg.Keeper.Status().Health
	}
	return healths
}

// readiness is strict until each generator has served, so that a deploy stops at a node that lacks a store. Afterwards it is
// lenient, so that an orchestrator does not remove every node while they still hold IDs.
func (api *API) readiness(only string) admin.Readiness {
	healths := api.healths(only)
	var starting, serving, neverServed bool
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(healths)) {
		h := healths[name]
		starting, serving = starting || h.Starting, serving || h.Serving
		neverServed = neverServed || (!h.HasServed && !h.Held)
		if h.Problem != nil {
			problems = append(problems, name+": "+service.Detail(h.Problem))
		}
	}
	switch detail := strings.Join(problems, ". "); {
	case api.draining.Load():
		return admin.Readiness{Status: stateDraining}
	case starting:
		return admin.Readiness{Status: stateStarting}
	case !serving || neverServed:
		return admin.Readiness{Status: stateUnavailable, Detail: detail}
	case len(problems) > 0:
		return admin.Readiness{Status: stateDegraded, Detail: detail}
	}
	return admin.Readiness{Status: stateReady}
}
