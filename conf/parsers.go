package conf

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.uber.org/zap/zapcore"

	"github.com/idmint/idmint/dao"
)

// parser reads a key's text into its field. An error says what the text must be.
type parser struct {
	Kind string // for help: bool, duration, list, …
	set  func(text string) error
}

func parse[T any](kind string, field *T, read func(string) (T, error)) parser {
	return parser{kind, func(text string) (err error) {
		*field, err = read(text)
		return err
	}}
}

func must(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func plain(field *string) parser {
	return parse("text", field, func(text string) (string, error) { return text, nil })
}

func path(field *string) parser {
	p := plain(field)
	p.Kind = "path"
	return p
}

func name(field *string) parser {
	return parse("text", field, func(text string) (string, error) {
		ok := len(text) <= 255 && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
		return text, must(ok, "printable text of at most 255 bytes")
	})
}

func oneOf(field *string, words ...string) parser {
	return parse("text", field, func(text string) (string, error) {
		text = strings.ToLower(text)
		return text, must(slices.Contains(words, text), "one of %s", strings.Join(words, ", "))
	})
}

func level(field *zapcore.Level) parser {
	return parse("text", field, func(text string) (zapcore.Level, error) {
		l, err := zapcore.ParseLevel(text)
		return l, must(err == nil && l <= zapcore.ErrorLevel, "one of debug, info, warn, error")
	})
}

func readBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("true or false")
}

func boolean(field *bool) parser { return parse("bool", field, readBool) }

// choice is a boolean whose default depends on other keys.
func choice(field **bool) parser {
	return parse("bool", field, func(text string) (*bool, error) {
		on, err := readBool(text)
		return &on, err
	})
}

func readNumber(text string, least, most int) (int, error) {
	n, err := strconv.Atoi(text)
	return n, must(err == nil && n >= least && n <= most, "a whole number from %d to %d", least, most)
}

func count(field *int, least, most int) parser {
	return parse("number", field, func(text string) (int, error) { return readNumber(text, least, most) })
}

// number is a count that may be left unset.
func number(field **int, least, most int) parser {
	return parse("number", field, func(text string) (*int, error) {
		n, err := readNumber(text, least, most)
		return &n, err
	})
}

func readDuration(text, least, most string) (time.Duration, error) {
	low, _ := time.ParseDuration(least)
	high, _ := time.ParseDuration(most)
	d, err := time.ParseDuration(strings.Join(strings.Fields(strings.ToLower(text)), ""))
	return d, must(err == nil && d >= low && d <= high, "a duration with its unit, such as 500ms, 30s or 10m, from %s to %s", least, most)
}

func duration(field *time.Duration, least, most string) parser {
	return parse("duration", field, func(text string) (time.Duration, error) { return readDuration(text, least, most) })
}

func tick(field **time.Duration) parser {
	return parse("duration", field, func(text string) (*time.Duration, error) {
		d, err := readDuration(text, "1ms", "1s")
		return &d, must(err == nil && d%time.Millisecond == 0, "whole milliseconds from 1ms to 1s")
	})
}

func instant(field **int64, bareDate *bool) parser {
	return parse("time", field, func(text string) (*int64, error) {
		for _, layout := range []string{time.DateOnly, time.RFC3339} {
			if t, err := time.Parse(layout, text); err == nil {
				*bareDate = layout == time.DateOnly
				return new(t.UnixMilli()), nil
			}
		}
		// A number of Unix seconds, read as milliseconds, would silently mean 1970.
		ms, err := strconv.ParseInt(text, 10, 64)
		return &ms, must(err == nil && (ms == 0 || ms >= 1e11), "a date such as 2026-01-01, an RFC 3339 time, or Unix milliseconds (not seconds)")
	})
}

func span(field **dao.Range) parser {
	return parse("range", field, func(text string) (*dao.Range, error) {
		from, to, isRange := strings.Cut(strings.NewReplacer("–", "-", "..", "-").Replace(text), "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseInt(strings.TrimSpace(from), 10, 64)
		last, err2 := strconv.ParseInt(strings.TrimSpace(to), 10, 64)
		return &dao.Range{First: first, Last: last, Stride: 1}, must(err1 == nil && err2 == nil && first <= last, "a number, or a range such as 512-1023")
	})
}

func isHostPort(text string) bool {
	_, port, err := net.SplitHostPort(text)
	_, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil
}

func address(field *string) parser {
	return parse("address", field, func(text string) (string, error) {
		return text, must(isHostPort(text), "a host and port, such as 127.0.0.1:8080 or :8080")
	})
}

func webURL(field *string) parser {
	return parse("url", field, func(text string) (string, error) {
		u, err := url.Parse(text)
		return text, must(err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "", "a URL that begins http:// or https://")
	})
}

const kindList = "list"

// split cuts a list at commas, line ends and any further separators.
func split(text, separators string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",\r\n"+separators, r) }) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func list(field *[]string) parser {
	return parse(kindList, field, func(text string) ([]string, error) {
		items := split(text, "")
		return items, must(len(items) > 0, "one value, or several with commas between")
	})
}

func addresses(field *[]string) parser {
	return parse(kindList, field, func(text string) ([]string, error) {
		items := split(text, "; \t，")
		ok := len(items) > 0 && !slices.ContainsFunc(items, func(item string) bool { return !isHostPort(item) || strings.ContainsAny(item, "/@") })
		return items, must(ok, "addresses such as 10.0.0.1:6379, with commas between")
	})
}

func endpoints(field *[]string) parser {
	return parse(kindList, field, func(text string) ([]string, error) {
		items := split(text, "; \t，")
		for i, item := range items {
			items[i] = strings.TrimRight(item, "/")
			if bare := strings.TrimPrefix(strings.TrimPrefix(items[i], "http://"), "https://"); !isHostPort(bare) || strings.ContainsAny(bare, "/@") {
				return nil, errors.New("addresses such as 10.0.0.1:2379 or https://etcd-1:2379, with commas between")
			}
		}
		return items, must(len(items) > 0, "at least one address")
	})
}
