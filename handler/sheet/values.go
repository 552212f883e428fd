package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	exactDigits = 15 // how many digits a spreadsheet keeps of a number
	roundDigits = 3  // a long number with no more than these before its zeros was chosen, not rounded
)

var (
	scientific = regexp.MustCompile(`^[+-]?[\d.,]+[eE][+-]?\d+$`)
	mantissa   = regexp.MustCompile(`^(\d)(?:[.,](\d+))?[eE]\+?(\d{1,3})$`)
	// Whole numbers with groups of three, and with a fraction of zeros that cannot be taken for a group.
	grouped = regexp.MustCompile(`^(?:(\d+|[1-9]\d{0,2}(?:[ _'’]\d{3})+)(?:[.,](?:00?|0000+))?` +
		`|([1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+)(?:\.0+)?` +
		`|([1-9]\d{0,2}(?:\.\d{3})+),0+` +
		`|([1-9]\d{0,2}(?:\.\d{3}){2,}))$`)
)

// parseNumber is nil for an empty cell.
func parseNumber(cell string) (*int64, error) {
	text, exact := strings.CutPrefix(strings.TrimSpace(norm.NFKC.String(cell)), guard)
	if inner, isFormula := strings.CutPrefix(text, `="`); isFormula { // another way to keep a number as text
		text, exact = strings.TrimSuffix(inner, `"`), true
	}
	digits := strings.TrimPrefix(text, "+")
	cell = strings.TrimPrefix(cell, guard)
	switch {
	case text == "":
		return nil, nil
	case strings.Trim(digits, "0123456789") == "":
	case spelledOut(digits) != "":
		digits = spelledOut(digits)
	case scientific.MatchString(text):
		return nil, fmt.Errorf("is %.40q, which a spreadsheet has rounded; take the number from its source again, into a column that is formatted as text", cell)
	default:
		parts := grouped.FindStringSubmatch(digits)
		if parts == nil {
			return nil, fmt.Errorf("is %.40q; write a whole number of 0 or more, such as 11000 or 11,000", cell)
		}
		digits = strings.Join(strings.FieldsFunc(strings.Join(parts[1:], ""), func(r rune) bool { return !unicode.IsDigit(r) }), "")
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	switch kept := len(strings.Trim(digits, "0")); {
	case len(digits) > exactDigits && kept <= exactDigits && kept > roundDigits && !exact:
		return nil, fmt.Errorf("is %.40q, which looks rounded by a spreadsheet; if it is exact, put a ' before it", cell)
	case err != nil:
		return nil, fmt.Errorf("is %.40q; write a whole number up to 9223372036854775807", cell)
	}
	return &n, nil
}

// spelledOut is the digits of a number such as 5.00E+02, which has them all. It is empty for any other.
func spelledOut(text string) string {
	parts := mantissa.FindStringSubmatch(text)
	if parts == nil {
		return ""
	}
	fraction := parts[2]
	power, _ := strconv.Atoi(parts[3])
	if power > len(fraction) || strings.Trim(fraction[power:], "0") != "" {
		return ""
	}
	return parts[1] + fraction[:power]
}

// parseTruth is nil for an empty cell.
func parseTruth(cell string) (*bool, error) {
	switch strings.ToLower(strings.TrimSpace(cell)) {
	case "":
		return nil, nil
	case "true", "yes", "y", "1", "是":
		return new(true), nil
	case "false", "no", "n", "0", "否":
		return new(false), nil
	}
	return nil, fmt.Errorf("is %.40q; write true or false", cell)
}

func isNull(cell string) bool { return cell == "NULL" || cell == `\N` }

// ParseTyped reads a number that a person has typed, and so no spreadsheet has rounded.
func ParseTyped(text string) (int64, error) {
	n, err := parseNumber(guard + strings.TrimSpace(text))
	if n == nil || err != nil {
		return 0, errors.New("write a whole number from 0 to 9223372036854775807, such as 11000 or 11,000")
	}
	return *n, nil
}
