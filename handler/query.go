package handler

import (
	"net/url"
	"strconv"
	"strings"
)

// The most IDs in one answer, as a list and as ranges.
const (
	maxCount      = 100_000
	maxRangeCount = 1_000_000
)

// query is what a caller asks of an ID route.
type query struct {
	count int64
	many  bool // count was given, so the answer is a list
	text  bool
	tag   int64
	token string

	version, hyphens string // checked only for UUIDs
}

// parseQuery reads a query string and an Accept header. It allocates only for escapes and errors.
// Other parameters are ignored, since clients add their own to defeat caches.
func parseQuery(raw, accept string, most int64) (query, error) {
	q := query{count: 1, text: prefersText(accept), version: "7", hyphens: "true"}
	var sawFormat, sawTag, sawToken, sawVersion, sawHyphens bool
	for raw != "" {
		var pair string
		pair, raw, _ = strings.Cut(raw, "&")
		name, value, _ := strings.Cut(pair, "=")
		var seen *bool
		var err error
		switch name, value = unescape(name), unescape(value); name {
		case "count":
			seen = &q.many
			q.count, err = parseBetween(name, value, 1, most)
		case "tag":
			seen = &sawTag
			q.tag, err = parseBetween(name, value, 0, 1<<62)
		case "format":
			seen = &sawFormat
			q.text, err = parseEither(name, value, "json", "text")
		case "token":
			seen, q.token = &sawToken, value
		case "version":
			seen, q.version = &sawVersion, value
		case "hyphens":
			seen, q.hyphens = &sawHyphens, value
		default:
			continue
		}
		if err == nil && *seen {
			err = invalid("%s is given twice", name)
		}
		if err != nil {
			return query{}, err
		}
		*seen = true
	}
	return q, nil
}

// unescape leaves a broken escape as it is, for the caller to refuse.
func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		text = plain
	}
	return strings.TrimSpace(text)
}

// parseEither is true for the other word.
func parseEither(name, text, usual, other string) (bool, error) {
	if !strings.EqualFold(text, usual) && !strings.EqualFold(text, other) {
		return false, invalid("%s must be %s or %s, not %.40q", name, usual, other, text)
	}
	return strings.EqualFold(text, other), nil
}

func parseBetween(name, text string, least, most int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, invalid("%s must be a whole number from %d to %d, not %.40q", name, least, most, text)
	}
	return n, nil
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
