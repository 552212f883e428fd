package handler

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/idmint/idmint/handler/issue"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// query is what a caller asks of an ID route.
type query struct {
	count int64
	many  bool // count was given, so the answer is a list
	text  bool
	lines bool  // format=text was given. The range route ignores Accept, since it has always answered JSON to any
	tag   int64 // or issue.NoTag
	token string

	series    string
	hasSeries bool

	date, key string
	headerKey string

	version, hyphens string // checked only for UUIDs
	prefix, time     string
}

// parseQuery reads a query string and an Accept header. It allocates only for escapes and errors.
// Other parameters are ignored, since clients add their own to defeat caches.
func parseQuery(raw, accept string, most int64) (query, error) {
	q := query{count: 1, tag: issue.NoTag, text: prefersText(accept), version: "7", hyphens: "true"}
	seen := make([]string, 0, 11) // room for every name below, so that it stays on the stack
	for raw != "" {
		var pair string
		pair, raw, _ = strings.Cut(raw, "&")
		name, escaped, _ := strings.Cut(pair, "=")
		name, value := unescape(name), unescape(escaped)
		var err error
		switch name {
		case "count":
			q.many = true
			q.count, err = transport.ParseBetween(name, value, 1, most)
		case "tag":
			q.tag, err = transport.ParseBetween(name, value, 0, 1<<62)
		case "format":
			q.text, err = transport.ParseEither(name, value, "json", "text")
			q.lines = q.text
		case "token":
			q.token = value
		case "series":
			q.series, q.hasSeries = value, true
		case "date":
			q.date, err = value, filled(name, value)
		case "key":
			q.key, err = parseKey(escaped)
		case "prefix":
			q.prefix = value
		case "time":
			q.time = value
		case "version":
			q.version = value
		case "hyphens":
			q.hyphens = value
		default:
			continue
		}
		if err == nil && slices.Contains(seen, name) {
			err = service.Invalid("%s is given twice", name)
		}
		if err != nil {
			return query{}, err
		}
		seen = append(seen, name)
	}
	return q, nil
}

// filled refuses an empty value, which is a caller's variable that was not set.
func filled(name, value string) error {
	if value == "" {
		return service.Invalid("%s is empty; give it a value, or leave it out", name)
	}
	return nil
}

// parseKey changes nothing in a key, or two keys would share a number. It refuses space at an end, since HTTP would drop that
// from the same key in a header.
func parseKey(escaped string) (string, error) {
	key, err := url.QueryUnescape(escaped)
	switch {
	case err != nil:
		return "", service.Invalid("key has a broken escape; write a percent sign as %%25")
	case key != strings.TrimSpace(key):
		return "", service.Invalid("key begins or ends with white space; remove it, and write a plus sign as %%2B")
	}
	return key, filled("key", key)
}

// keyInHeader takes off one pair of quotes, which the standard of Idempotency-Key has and most callers leave out.
func keyInHeader(value string) string {
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}

// forNoBiz refuses what a route with no biz would ignore, to its caller's harm.
func (q query) forNoBiz() error {
	if q.date != "" || q.key != "" {
		return service.Invalid("date and key are only for /segment/get; leave them out")
	}
	return nil
}

// request is what the query asks of a biz, or of one of its series.
func (q query) request(code string) (r biz.Request, err error) {
	r = biz.Request{Code: code, Count: q.count, Token: q.token, Date: q.date, Key: cmp.Or(q.key, q.headerKey), KeyIsOptional: q.key == ""}
	if q.tag != issue.NoTag {
		return r, service.Invalid("tag is only for /snowflake/get; leave it out")
	}
	if q.hasSeries {
		r.Parent, r.Code, err = biz.SeriesCode(code, q.series)
	}
	return r, err
}

// unescape leaves a broken escape as it is, for the caller to refuse.
func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		text = plain
	}
	return strings.TrimSpace(text)
}

// prefersText is true if an Accept header gives text/plain more weight than JSON. At equal weights,
// naming text/plain beats a wildcard, and JSON wins otherwise.
func prefersText(accept string) bool {
	if accept == "" || accept == "*/*" {
		return false
	}
	textWeight, textRank := weigh(accept, "text/plain", "text/*")
	jsonWeight, jsonRank := weigh(accept, "application/json", "application/*")
	return textWeight > jsonWeight || (textWeight > 0 && textWeight == jsonWeight && textRank > jsonRank)
}

// weigh finds the weight of the most specific entry that covers a media type, and how specific it is.
func weigh(accept, exact, family string) (weight float64, rank int) {
	for entry := range strings.SplitSeq(accept, ",") {
		name, parameters, _ := strings.Cut(entry, ";")
		for i, covering := range [...]string{"*/*", family, exact} {
			if i < rank || !strings.EqualFold(strings.TrimSpace(name), covering) {
				continue
			}
			weight, rank = 1, i+1
			for parameter := range strings.SplitSeq(parameters, ";") {
				if q, ok := strings.CutPrefix(strings.TrimSpace(parameter), "q="); ok {
					weight, _ = strconv.ParseFloat(q, 64)
				}
			}
		}
	}
	return weight, rank
}
