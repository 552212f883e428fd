package admin

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/idmint/idmint/handler/sheet"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/format/opaque"
	"github.com/idmint/idmint/text"
)

const maxBodyBytes = 64 << 10

// bizBody is the body of a POST or PATCH.
type bizBody struct {
	code *string
	biz.Fields
}

// fields gives each field's name, and how to read it.
func (b *bizBody) fields() map[string]func(json.RawMessage) error {
	return map[string]func(json.RawMessage) error{
		"biz_code":      into(&b.code, "a string"),
		"max_id":        intoInt(&b.MaxID),
		"step":          intoInt(&b.Step),
		"max_step":      intoInt(&b.MaxStep),
		"auto_step":     into(&b.AutoStep, "true or false"),
		"max_age":       b.readMaxAge,
		"ceiling":       intoInt(&b.Ceiling),
		"description":   into(&b.Description, "a string"),
		"mode":          into(&b.Mode, "a string"),
		"halted":        into(&b.Halted, "true or false"),
		"preload":       into(&b.Preload, "true or false"),
		"stride":        intoInt(&b.Stride),
		"residue":       intoInt(&b.Residue),
		"pattern":       into(&b.Pattern, "a string"),
		"timezone":      into(&b.Timezone, "a string"),
		"max_count":     intoInt(&b.MaxCount),
		"max_rate":      intoInt(&b.MaxRate),
		"series":        into(&b.Series, "true or false"),
		"max_series":    intoInt(&b.MaxSeries),
		"tokens":        into(&b.Tokens, "a list of strings"),
		"opaque":        b.readOpaque,
		"year_starts":   into(&b.YearStarts, "a string"),
		"backdate_days": intoInt(&b.BackdateDays),
		"ledger":        into(&b.Ledger, "true or false"),
	}
}

func (b *bizBody) readMaxAge(raw json.RawMessage) (err error) {
	if string(raw) != "null" {
		b.MaxAgeMS, err = sheet.ParseAge(cmp.Or(strings.Trim(string(raw), `" `), "0"))
	}
	if err != nil {
		return errors.New(sheet.AgeExample)
	}
	return nil
}

// readOpaque takes a code as the API shows it too, with both its digits and its length.
func (b *bizBody) readOpaque(raw json.RawMessage) error {
	var digits, length *int64
	if string(raw) == "null" {
		return nil
	}
	err := parseObject(string(raw), "", map[string]func(json.RawMessage) error{
		"digits": intoInt(&digits), "length": intoInt(&length),
		"alphabet": into(&b.OpaqueAlphabet, "a string"), "check": into(&b.OpaqueCheck, "true or false"), "prefix": into(&b.OpaquePrefix, "a string"),
	})
	usual := opaque.Base32
	if digits != nil {
		usual, length = opaque.Digits, cmp.Or(length, digits)
	}
	b.OpaqueAlphabet = cmp.Or(b.OpaqueAlphabet, &usual)
	if err != nil || length == nil || *length < 0 || *length > 1000 || (digits != nil && *digits != *length) {
		return errors.New(`an object such as {"digits":12} or {"length":7,"alphabet":"base32","check":true,"prefix":"cus_"}`)
	}
	b.OpaqueDigits = new(int(*length))
	return nil
}

func into[T any](field **T, want string) func(json.RawMessage) error {
	return func(raw json.RawMessage) error {
		if json.Unmarshal(raw, field) != nil {
			return errors.New(want)
		}
		return nil
	}
}

// intoInt takes a number or a string, and never goes through a float.
func intoInt(field **int64) func(json.RawMessage) error {
	return func(raw json.RawMessage) error {
		if string(raw) == "null" {
			return nil
		}
		n, err := strconv.ParseInt(strings.Trim(string(raw), `" `), 10, 64)
		if err != nil {
			return errors.New("a whole number in plain digits, at most 9223372036854775807")
		}
		*field = &n
		return nil
	}
}

func parseBizBody(body string) (bizBody, error) {
	var b bizBody
	err := parseObject(body, `{"biz_code":"order"}`, b.fields())
	return b, err
}

// parseObject reads one JSON object, and refuses a field that is unknown or repeated.
func parseObject(body, example string, fields map[string]func(json.RawMessage) error) error {
	if !strings.HasPrefix(body, "{") {
		return service.Invalid("the body must be a JSON object, such as %s", example)
	}
	if syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(body), new(json.RawMessage))); broken {
		return service.Invalid("the body is not valid JSON: %v, at byte %d", syntax, syntax.Offset)
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	_, _ = decoder.Token() // the body is valid, so the decoder cannot fail
	for seen := map[string]bool{}; decoder.More(); {
		var raw json.RawMessage
		token, _ := decoder.Token()
		_ = decoder.Decode(&raw)
		name, _ := token.(string)
		read, known := fields[name]
		switch {
		case !known:
			return service.Invalid("%.40q is not a field that can be set%s", name, text.Suggest(name, maps.Keys(fields)))
		case seen[name]:
			return service.Invalid("%s is given twice", name)
		}
		if want := read(raw); want != nil && name == "tokens" {
			return service.Invalid("%s must be %v", name, want)
		} else if want != nil {
			return service.Invalid("%s must be %v, not %.40s", name, want, string(raw))
		}
		seen[name] = true
	}
	return nil
}
