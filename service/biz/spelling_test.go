package biz_test

import (
	"slices"
	"testing"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"pgregory.net/rapid"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
)

func TestTheWalkOfSpellingsAgreesWithACollator(t *testing.T) {
	collator := collate.New(language.Und, collate.Loose)
	names := rapid.StringOfN(rapid.SampledFrom([]rune("sSßeÉé1１-店")), 1, 3, -1)
	rapid.Check(t, func(t *rapid.T) {
		var codes []string
		name, alike := "a"+names.Draw(t, "new"), false
		for _, old := range rapid.SliceOfN(names, 0, 60).Draw(t, "old") {
			codes, alike = append(codes, "shop:a"+old), alike || ("a"+old != name && collator.CompareString("a"+old, name) == 0)
		}
		slices.Sort(codes)
		row := dao.Biz{Counter: dao.Counter{Code: "shop:" + name, Parent: "shop"}, Output: dao.Output{Pattern: "{series}{seq:3}"}}
		err := biz.CheckSpelling(row, func(from string) ([]string, error) {
			at, _ := slices.BinarySearch(codes, from)
			return slices.Clone(codes[at:min(at+2, len(codes))]), nil
		})
		if (err != nil) != alike {
			t.Fatalf("%s among %q: %v", name, codes, err)
		}
	})
}
