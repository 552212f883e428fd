package transport

import (
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/text"
)

const maxFormBytes = 4 << 10

// ReadBytes is the body, if it is within a limit.
func ReadBytes(x Exchange, limit int64) ([]byte, error) {
	if x.Body() == nil {
		return nil, nil
	}
	if declared, _ := strconv.ParseInt(x.Header("Content-Length"), 10, 64); declared > limit {
		return nil, tooLarge(limit)
	}
	raw, err := io.ReadAll(io.LimitReader(x.Body(), limit+1))
	switch {
	case int64(len(raw)) > limit:
		return nil, tooLarge(limit)
	case err != nil:
		return nil, service.Invalid("the body was cut off, or too slow")
	}
	return raw, nil
}

func tooLarge(limit int64) error {
	return service.Fail(errTooLarge, "the body is over this route's limit of %d KiB", limit>>10)
}

// ReadText is ReadBytes as text, with no space around it.
func ReadText(x Exchange, limit int64) (string, error) {
	raw, err := ReadBytes(x, limit)
	if err != nil {
		return "", err
	}
	body, err := text.Decode(raw)
	if err != nil {
		return "", service.Invalid("the body %v", err)
	}
	return strings.TrimSpace(body), nil
}

// RawQuery is the parameters in the URL, and those of a form in the body of a POST.
func RawQuery(x Exchange) (string, error) {
	if x.Method() != http.MethodPost || x.Body() == nil {
		return x.Query(), nil
	}
	body, err := ReadText(x, maxFormBytes)
	if strings.HasPrefix(body, "{") && strings.Trim(body, "{} \t\r\n") != "" {
		return "", service.Invalid("this route takes no JSON; put parameters in the query, as in ?count=3")
	}
	return x.Query() + "&" + body, err
}

// Form is RawQuery, parsed.
func Form(x Exchange) (url.Values, error) {
	raw, err := RawQuery(x)
	form, _ := url.ParseQuery(raw) // a malformed pair is left out, and then missed
	return form, err
}

// Bearer is the token in the Authorization header, or empty.
func Bearer(x Exchange) string {
	if scheme, token, _ := strings.Cut(x.Header("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// ParseEither is true for the other word.
func ParseEither(name, text, usual, other string) (bool, error) {
	if !strings.EqualFold(text, usual) && !strings.EqualFold(text, other) {
		return false, service.Invalid("%s must be %s or %s, not %.40q", name, usual, other, text)
	}
	return strings.EqualFold(text, other), nil
}

// ParseBetween reads a whole number within limits.
func ParseBetween(name, text string, least, most int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, service.Invalid("%s must be a whole number from %d to %d, not %.40q", name, least, most, text)
	}
	return n, nil
}
