package service_test

import (
	"testing"

	"github.com/go-playground/validator/v10"
	"pgregory.net/rapid"

	"github.com/idmint/idmint/service"
)

func TestLuhnGivesTheOnlyDigitThatAPublicLibraryAccepts(t *testing.T) {
	const digits = "0123456789"
	library := validator.New()
	rapid.Check(t, func(t *rapid.T) {
		body := rapid.StringMatching(`[0-9]{1,40}`).Draw(t, "body")
		ours := service.Luhn([]byte(body), digits)
		for _, digit := range []byte(digits) {
			accepted := library.Var(body+string(digit), "luhn_checksum") == nil
			if accepted != (digit == ours) {
				t.Fatalf("%s gets %c, and the library's answer to %c is %v", body, ours, digit, accepted)
			}
		}
	})
}
