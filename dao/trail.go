package dao

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"strconv"
	"time"
)

// Event is one entry of the audit trail: a change to a biz, or to a token.
type Event struct {
	Number        int64 // rises with each event
	Time          int64 // in Unix milliseconds, by the database's clock
	Actor, Action string
	Biz, Token    string // one of them is empty
	Before, After Values // the fields that changed
}

// EventPage selects events, the newest first.
type EventPage struct {
	Before int64  // unless 0, only lower numbers
	Biz    string // unless empty, only that biz's
	Prefix string // only bizs whose code begins with this
	Tokens bool   // events of tokens too
	Limit  int
}

// Trail is the audit trail. Sequences and Tokens write it.
type Trail interface {
	// Events may stop its search early. Then searchedTo is not 0, and there may be more events below that number.
	Events(ctx context.Context, page EventPage) (events []Event, searchedTo int64, err error)
	// Prune deletes up to limit of the oldest events: those from before a time, and those beyond the newest
	// keep. It never deletes the last, whose number the next one follows.
	Prune(ctx context.Context, before, keep int64, limit int) (deleted int64, err error)
}

type actorKey struct{}

// WithActor names who makes the changes that are written under a context.
func WithActor(ctx context.Context, actor string) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// OwnActor makes the changes that no one asked for, such as the lift of a biz whose database went back in time.
const OwnActor = "idmint"

// ActorOf is the name that WithActor gave, or else OwnActor.
func ActorOf(ctx context.Context) string {
	if actor, named := ctx.Value(actorKey{}).(string); named {
		return actor
	}
	return OwnActor
}

// Values is fields of a biz or a token, with the names and forms that the admin API gives them. It holds no secret.
type Values map[string]json.RawMessage

func value[T string | bool | int | int64](v T) json.RawMessage {
	raw, _ := json.Marshal(v) // none of these types can fail
	return raw
}

func digits(n int64) json.RawMessage { return value(strconv.FormatInt(n, 10)) }

func (b Biz) values() Values {
	return Values{
		"max_id": digits(b.MaxID), "step": digits(b.Step), "max_step": digits(b.MaxStep), "ceiling": digits(b.Ceiling),
		"max_count": digits(b.MaxCount), "max_rate": digits(b.MaxRate), "rewound_from": digits(b.RewoundFrom), "stride": value(b.Stride), "residue": value(b.Residue),
		"auto_step": value(b.AutoStep), "preload": value(b.Preload), "halted": value(b.Halted),
		"description": value(b.Description), "mode": value(b.Mode), "pattern": value(b.Pattern), "timezone": value(b.Timezone),
		"opaque_digits": value(b.OpaqueDigits), "token_count": value(len(b.TokenHashes())),
		"opaque_alphabet": value(b.OpaqueAlphabet), "opaque_check": value(b.OpaqueCheck), "opaque_prefix": value(b.OpaquePrefix),
		"year_starts": value(b.YearStarts), "backdate_days": value(b.BackdateDays), "ledger": value(b.Ledger),
		"series": value(b.Series), "max_series": digits(b.MaxSeries), "parent": value(b.Parent),
		"max_age": value((time.Duration(b.MaxAgeMS) * time.Millisecond).String()),
	}
}

// Difference is the fields in which two states of a biz differ.
func Difference(old, next Biz) (before, after Values) {
	before, after = old.values(), next.values()
	maps.DeleteFunc(before, func(name string, was json.RawMessage) bool {
		replaced := name == "token_count" && old.Tokens != next.Tokens // perhaps by as many
		return bytes.Equal(was, after[name]) && !replaced
	})
	maps.DeleteFunc(after, func(name string, _ json.RawMessage) bool { return before[name] == nil })
	return before, after
}

// definition is the fields that a biz has a value for, and its max_id.
func (b Biz) definition() Values {
	_, fields := Difference(Biz{Counter: Counter{MaxID: b.MaxID - 1}}, b)
	return fields
}

// PeriodLift is a lift of one period of a pattern, which the row of its biz does not show.
type PeriodLift struct {
	Period   string
	From, To int64 // its count before, and the number that it now issues only above
}

type liftsKey struct{}

// WithPeriodLifts tells the trail what the changes under a context do to periods, by code.
func WithPeriodLifts(ctx context.Context, lifts map[string]PeriodLift) context.Context {
	return context.WithValue(ctx, liftsKey{}, lifts)
}

// Describe writes the lift into the difference of two rows.
func (l PeriodLift) Describe(before, after Values) {
	delete(before, "max_id")
	delete(after, "max_id")
	if l.Period != "" {
		after["period"] = value(l.Period)
	}
	if l.Period != "" && l.To > l.From {
		before["max_id"], after["max_id"] = digits(l.From), digits(l.To)
	} else {
		after["at_least"] = digits(l.To)
	}
}

// BizEvent describes a change of a row. The store fills in its number, time and actor.
func BizEvent(ctx context.Context, old Biz, found bool, next Biz) Event {
	e := Event{Biz: next.Code, Action: "update"}
	lived := found && !old.Deleted
	lifts, _ := ctx.Value(liftsKey{}).(map[string]PeriodLift)
	lift, liftsPeriod := lifts[next.Code]
	liftsRow := next.MaxID > old.MaxID || next.Floor > old.Floor || (next.Floor > 0 && next.FloorTime > old.FloorTime)
	switch {
	case !lived && !next.Deleted:
		e.Action, e.After = "create", next.definition()
		return e
	case lived && next.Deleted:
		e.Action, e.Before = "delete", old.definition()
		return e
	case liftsPeriod || liftsRow:
		e.Action = "lift"
	case next.Halted && !old.Halted:
		e.Action = "halt"
	case old.Halted && !next.Halted:
		e.Action = "resume"
	}
	e.Before, e.After = Difference(old, next)
	switch {
	case liftsPeriod:
		lift.Describe(e.Before, e.After)
	case liftsRow && (next.Pattern != "" || next.MaxID == old.MaxID): // the row does not show the count
		PeriodLift{To: next.Floor}.Describe(e.Before, e.After)
	}
	return e
}

// Added describes a token's creation.
func (t Token) Added() Event {
	return Event{Token: t.Name, Action: "token_create", After: Values{"role": value(t.Role), "prefix": value(t.Prefix)}}
}

// Deleted describes its revocation.
func (t Token) Deleted() Event {
	return Event{Token: t.Name, Action: "token_delete", Before: t.Added().After}
}
