package cli

import (
	"strings"
	"testing"

	"github.com/idmint/idmint/test/check"
)

func TestColumnsAlignByWidthOnATerminal(t *testing.T) {
	var out strings.Builder
	process{stdout: &out}.table([][]string{{"abc", "1"}, {"订单", "2"}, {"e\u0301", "3"}})
	check.Is(t, "the table", out.String(), "abc   1\n订单  2\ne\u0301     3\n")
}
