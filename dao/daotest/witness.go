package daotest

import (
	"fmt"
	"testing"

	"github.com/idmint/idmint/dao"
)

// CheckWitness checks an empty dao.Witness. One that is a registry too must compare its identity.
func CheckWitness(t *testing.T, witness dao.Witness) {
	ctx := t.Context()
	put := func(key, value string, when ...dao.Condition) (int64, error) {
		return witness.Apply(ctx, identity, dao.Write{If: when, Put: []dao.Entry{{Key: key, Value: value}}})
	}
	if registry, is := witness.(dao.Registry); is {
		ok(t, registry.SwapHeader(ctx, dao.Header{Identity: identity}))
		_, err := witness.Apply(ctx, "other", dao.Write{Put: []dao.Entry{{Key: "k/a", Value: "0"}}})
		fails(t, "another identity", err, dao.ErrRegistryChanged)
	}
	_, err := put("k/a", "5", dao.Condition{Key: "k/a", Below: "9"})
	fails(t, "comparing the value of a missing key", err, dao.ErrConflict)
	oneWins(t, func(int64) error {
		_, err := put("k/a", "5", dao.Condition{Key: "k/a"})
		return err
	})
	for _, bounds := range [][2]string{{"", "5"}, {"5", "9"}} {
		_, err = put("k/a", "6", dao.Condition{Key: "k/a", Above: bounds[0], Below: bounds[1]})
		fails(t, "a value on a bound", err, dao.ErrConflict)
	}
	first, err := put("k/a", "6", dao.Condition{Key: "k/a", Above: "4", Below: "6"})
	ok(t, err)
	second, err := put("k/a", "6", dao.Condition{Key: "k/a", Revision: first})
	ok(t, err)
	_, err = put("k/b", "1", dao.Condition{Key: "k/b"}, dao.Condition{Key: "k/a", Revision: first})
	fails(t, "an old revision of the same value", err, dao.ErrConflict)
	entries, err := witness.Entries(ctx, "k/b", "k/a", "k/A")
	ok(t, err)
	same(t, "entries", entries, []dao.Entry{{Key: "k/b"}, {Key: "k/a", Value: "6", Revision: second}, {Key: "k/A"}})

	largest := dao.Write{}
	for i := range dao.MaxEntries {
		key := fmt.Sprintf("k/订单%03d", i)
		largest.If = append(largest.If, dao.Condition{Key: key})
		largest.Put = append(largest.Put, dao.Entry{Key: key, Value: "v"})
	}
	third, err := witness.Apply(ctx, identity, largest)
	ok(t, err)
	_, err = witness.Apply(ctx, identity, dao.Write{Put: []dao.Entry{{Key: "l/a", Value: "v"}}, Delete: []string{"k/订单000", "k/missing"}})
	ok(t, err)
	page, err := witness.Scan(ctx, "k/", "a", 1)
	ok(t, err)
	same(t, "a page", page, []dao.Entry{{Key: "k/订单001", Value: "v", Revision: third}})
	page, err = witness.Scan(ctx, "k/", "订单099", 10)
	ok(t, err)
	same(t, "the keys after the last", len(page), 0)
}
