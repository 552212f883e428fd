package decode

import (
	"regexp"
	"strconv"
	"strings"
)

// longestID is more than the length of any ID or code.
const longestID = 128

// escapes end in a letter or a digit, which would join the ID that follows. One that was escaped again has more backslashes, or %25.
var escapes = regexp.MustCompile(`(?:\x1b|\\+(?:e|u001[bB]|x1[bB]|033)|#033)\[[\d;]*[mK]|` + // a terminal's colour
	`\\+(?:[abfnrtv]|[0-3][0-7]{2})|#01[125]|` + // the last is rsyslog's
	`(?:\\+u([\da-fA-F]{4})|(?:\\+x|%(?:25)*)([\da-fA-F]{2}))`)

// unescape undoes the escapes of JSON, URLs and logs. It keeps what only looks like one because an ID follows the
// sign, as in LIKE '%2137766556598272927%'.
func unescape(text string, beginsWithID func(string) bool) string {
	var plain strings.Builder
	done := 0
	for _, at := range escapes.FindAllStringSubmatchIndex(text, -1) {
		afterSign := strings.TrimLeft(text[at[0]+1:], `\`)
		afterSign = afterSign[:min(len(afterSign), longestID)]
		isSure := strings.ContainsAny(afterSign[:1], "[nrtvux") // or else \ncus_… would pass for a TypeID
		if !isSure && beginsWithID(afterSign) {
			continue
		}
		plain.WriteString(text[done:at[0]])
		plain.WriteRune(meaning(text, at))
		done = at[1]
	}
	return plain.String() + text[done:]
}

// meaning is the character that a match of escapes gives in hex, or else a space.
func meaning(text string, at []int) rune {
	start := max(at[2], at[4])
	if start < 0 {
		return ' '
	}
	code, _ := strconv.ParseUint(text[start:at[1]], 16, 16)
	return rune(code)
}
