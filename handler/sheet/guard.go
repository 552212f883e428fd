package sheet

import (
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// guard before a cell makes a spreadsheet treat it as text.
const guard = "'"

const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?`

var (
	// Where a list separator is not the comma, a spreadsheet ignores the quotes, and a cell may begin here.
	innerFormula = regexp.MustCompile(`([;\t\r\n])(['" ]*[=+@＝＋－＠-])`)
	innerGuard   = regexp.MustCompile(`([;\t\r\n])'(['" ]*[=+@＝＋－＠-])`)
	// A spreadsheet saves these numbers as they were. From 12 digits, it writes 1.23457E+11.
	keptNumber = regexp.MustCompile(`^(0|[1-9]\d{0,10})$`)
	// Text that it would take for a value in some locale: a number, an amount, a date, a time or a truth.
	valueLike = regexp.MustCompile(`(?i)^(` +
		`[\p{Sc}(.,]*\s*\d[\d\s\p{Sc}.,:/'()%年月日时時分秒년월일tz+-]*(e[+-]?\d+|[ap]m?)?` +
		`|(\d+[\s./-]*)?` + month + `[\s.,/-]*\d[\d\s.,:/-]*|\d+[\s./-]*` + month +
		`|true|false|wahr|falsch|vrai|faux|verdadero|falso)$`)
)

// needsGuard is true of text that a spreadsheet would run or alter, or that would not read back as itself.
func needsGuard(text string) bool {
	text = strings.TrimLeft(text, guard)
	if text == "" || keptNumber.MatchString(text) {
		return false
	}
	trimmed := strings.TrimSpace(text)
	return strings.IndexAny(text, "=+-@＝＋－＠# \t\r\n") == 0 || isNull(trimmed) || valueLike.MatchString(norm.NFKC.String(trimmed))
}

// guarded is a text as a cell of CSV. unguard undoes it.
func guarded(text string) string {
	cell := innerFormula.ReplaceAllString(text, "$1'$2")
	if needsGuard(text) {
		return guard + cell
	}
	return cell
}

func unguard(cell string) string {
	if !strings.Contains(cell, guard) {
		return cell
	}
	cell = innerGuard.ReplaceAllString(cell, "$1$2")
	if needsGuard(cell) {
		return strings.TrimPrefix(cell, guard)
	}
	return cell
}
