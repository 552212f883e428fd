package webhook

import (
	"cmp"
	"slices"
	"sync"

	"github.com/idmint/idmint/service/alarm"
)

const outboxSize = 256

// letter is an alarm that has not been delivered yet.
type letter struct {
	alarm.Alarm
	tries int
}

// urgency is lowest for what must arrive first: failures before warnings, and those before the ends of either.
func urgency(a alarm.Alarm) int {
	kinds := alarm.Kinds()
	rank := slices.Index(kinds, a.Kind)
	if a.Kind.Warns() {
		rank += len(kinds)
	}
	if a.Resolved {
		rank += 2 * len(kinds)
	}
	return rank
}

func isAbout(a, b alarm.Alarm) bool { return a.Kind == b.Kind && a.Biz == b.Biz }

// outbox holds letters in the order in which they came.
type outbox struct {
	mu      sync.Mutex
	letters []letter
}

// add drops the least urgent letters if there are too many, and returns those. Letters that are tried again go in front.
func (o *outbox) add(again bool, letters ...letter) (dropped []letter) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if again {
		o.letters = slices.Concat(letters, o.letters)
	} else {
		o.letters = append(o.letters, letters...)
	}
	for len(o.letters) > outboxSize {
		least := 0
		for i, l := range o.letters {
			if urgency(l.Alarm) >= urgency(o.letters[least].Alarm) {
				least = i
			}
		}
		dropped = append(dropped, o.letters[least])
		o.letters = slices.Delete(o.letters, least, least+1)
	}
	return dropped
}

func (o *outbox) isEmpty() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.letters) == 0
}

// take removes all letters, or else one: the most urgent, unless an earlier one is about the same thing.
func (o *outbox) take(all bool) []letter {
	o.mu.Lock()
	defer o.mu.Unlock()
	taken := o.letters
	if all || len(taken) == 0 {
		o.letters = nil
		return taken
	}
	urgent := slices.MinFunc(taken, func(a, b letter) int { return cmp.Compare(urgency(a.Alarm), urgency(b.Alarm)) })
	i := slices.IndexFunc(taken, func(l letter) bool { return isAbout(l.Alarm, urgent.Alarm) })
	taken = []letter{taken[i]}
	o.letters = slices.Delete(o.letters, i, i+1)
	return taken
}

// line is some alarms of one kind, which have all begun, or all ended.
type line struct {
	alarm.Alarm
	others int
}

// merge keeps the latest word on each alarm, and gives each kind one line. The most urgent comes first.
func merge(alarms []alarm.Alarm) (lines []line) {
	for i, a := range alarms {
		if slices.ContainsFunc(alarms[i+1:], func(later alarm.Alarm) bool { return isAbout(later, a) }) {
			continue
		}
		k := slices.IndexFunc(lines, func(l line) bool { return l.Kind == a.Kind && l.Resolved == a.Resolved })
		if k < 0 {
			lines = append(lines, line{Alarm: a})
		} else {
			lines[k].others++
		}
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(urgency(a.Alarm), urgency(b.Alarm)) })
	return lines
}
