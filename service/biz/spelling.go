package biz

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// A pattern writes the name of a series into its IDs. To MySQL's usual collations, which ignore case and accents, lyon-0001 and
// LYON-0001 are one key. So a new name must not be another spelling of an old one.

// letters has the characters of names by their weights, which ignore case, accents and width. The rest, such as Chinese, equal only themselves.
type letters struct {
	weights  map[rune]string
	byWeight map[string][]rune
}

var alike = sync.OnceValue(func() letters {
	l := letters{map[rune]string{}, map[string][]rune{}}
	collator := collate.New(language.Und, collate.Loose)
	for r := range rune(0x10000) {
		if (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !unicode.In(r, unicode.Han, unicode.Hangul, unicode.Yi) {
			weight := string(collator.KeyFromString(new(collate.Buffer), string(r)))
			l.weights[r], l.byWeight[weight] = weight, append(l.byWeight[weight], r)
		}
	}
	return l
})

func (l letters) weight(r rune) string {
	if weight, listed := l.weights[r]; listed {
		return weight
	}
	return "\xff\xff" + string(r)
}

func (l letters) weigh(name string) string {
	var weights strings.Builder
	for _, r := range name {
		weights.WriteString(l.weight(r))
	}
	return weights.String()
}

// beginners lists, in order, the characters that a name with some weights could begin with.
func (l letters) beginners(weights string) (all []rune) {
	if rest, unlisted := strings.CutPrefix(weights, "\xff\xff"); unlisted {
		return []rune(rest)[:1]
	}
	for n := 1; n <= min(len(weights), 8); n++ { // ß weighs as much as ss
		all = append(all, l.byWeight[weights[:n]]...)
	}
	slices.Sort(all)
	return all
}

// Seek lists the next few codes, in order, that are not below one.
type Seek func(from string) ([]string, error)

// HasSpellings reports whether the IDs of a series show a name that could be written in other ways.
func HasSpellings(row dao.Biz) bool {
	return row.Pattern != "" && strings.Trim(SeriesName(row), "0123456789_.:-") != ""
}

// CheckSpelling refuses a new series that is another spelling of one that has, or had, a row. It walks the spellings in order, and leaves
// a branch as soon as no code begins so. That takes a few seeks, however many series there are.
func CheckSpelling(row dao.Biz, seek Seek) error {
	if !HasSpellings(row) {
		return nil
	}
	s := search{letters: alike(), seek: seek, own: row.Code}
	other, err := s.find(row.Parent+":", s.weigh(SeriesName(row)))
	if err != nil || other == "" {
		return err
	}
	return otherSpelling(row, other)
}

// Spellings has the codes of one biz's series in memory, by the weights of their names.
type Spellings map[string]string

// Add refuses a series that is another spelling of one that was added.
func (s Spellings) Add(row dao.Biz) error {
	weights := alike().weigh(SeriesName(row))
	if other, taken := s[weights]; taken {
		return otherSpelling(row, other)
	}
	s[weights] = row.Code
	return nil
}

func otherSpelling(row dao.Biz, other string) error {
	return service.Invalid("biz %q has the series %q, and a database that ignores case and accents could not tell the IDs of %q from its IDs; use that spelling",
		row.Parent, strings.TrimPrefix(other, row.Parent+":"), SeriesName(row))
}

type search struct {
	letters
	seek  Seek
	own   string
	ahead []string // codes that have been read, and not passed
	ended bool
}

func (s *search) find(prefix, weights string) (string, error) {
	for _, r := range s.beginners(weights) {
		longer, rest := prefix+string(r), weights[len(s.weight(r)):]
		code, err := s.first(longer)
		if err == nil && rest == "" && code == longer && code != s.own {
			return code, nil
		}
		if err == nil && rest != "" && strings.HasPrefix(code, longer) {
			if code, err = s.find(longer, rest); code != "" {
				return code, nil
			}
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}

// first is the lowest code that is not below a text, or empty. The texts must come in order.
func (s *search) first(from string) (_ string, err error) {
	s.ahead = slices.DeleteFunc(s.ahead, func(code string) bool { return code < from })
	if len(s.ahead) == 0 && !s.ended {
		s.ahead, err = s.seek(from)
		s.ended = len(s.ahead) == 0
	}
	if len(s.ahead) == 0 {
		return "", err
	}
	return s.ahead[0], nil
}
