//go:build linux

package cli_test

import (
	"testing"

	"github.com/idmint/idmint/test/check"
)

// 订单, 주문, Заказ and café, as Excel saves them.
const (
	inGBK     = "\xb6\xa9\xb5\xa5"
	inEUCKR   = "\xc1\xd6\xb9\xae"
	inCP1251  = "\xc7\xe0\xea\xe0\xe7"
	inLatin1  = "caf\xe9"
	howToName = "--encoding gbk"
)

func described(description string) string {
	return "biz_code,description\r\norder," + description + "\r\n"
}

func (n *node) description() string { return n.Get("/admin/biz/order").Field("description") }

func TestAnImportIsReadInTheNamedEncodingAndNeverGuessed(t *testing.T) {
	n := serve(t)
	for _, c := range []struct{ encoding, saved, want string }{
		{"gbk", inGBK, "订单"},
		{"EUC-KR", inEUCKR, "주문"},
		{"windows-1251", inCP1251, "Заказ"},
		{"iso-8859-1", inLatin1, "café"},
	} {
		check.Has(t, n.importText(t, 1, described(c.saved)), howToName)
		n.importText(t, 0, described(c.saved), "--encoding", c.encoding)
		check.Is(t, "the description in "+c.encoding, n.description(), c.want)
	}
	check.Has(t, n.importText(t, 1, described(inCP1251), "--encoding", "gbk"), "not valid gbk")
	check.Has(t, n.importText(t, 1, described("a"), "--encoding", "ansi"), "such as gbk")
}

func TestOnlyACharsetThatAPersonChoseNamesAnEncoding(t *testing.T) {
	n := serve(t)
	for _, c := range []struct{ charset, file, want string }{
		{"GBK", described(inGBK), "订单"},
		{`"euc-kr"`, described(inEUCKR), "주문"},
		{"windows-1251", described(inCP1251), "Заказ"},
		{"ISO-8859-1", described("订单"), "订单"},
		{"US-ASCII", described("주문"), "주문"},
		{"UTF-8", described("a\ufffd"), "a\ufffd"},
		{"gbk", "\ufeff" + described("Заказ"), "Заказ"},
	} {
		answer := n.Do("POST", "/admin/import", c.file, "Content-Type", "text/csv; charset="+c.charset)
		check.OK(t, answer.Is(200, ""))
		check.Is(t, "the description with "+c.charset, n.description(), c.want)
	}
	for _, c := range []struct{ charset, file, cause string }{
		{"UTF-8", described(inGBK), "not UTF-8"},
		{"ISO-8859-1", described(inGBK), "not UTF-8"},
		{"euc-kr", described(inCP1251), "not valid euc-kr"},
		{"gbk", "\ufeff" + described(inGBK), "not valid gbk"},
		{"windows-1251", described("a\x00b\x00"), "not valid windows-1251"},
		{"ansi", described("a"), "unknown"},
	} {
		answer := n.Do("POST", "/admin/import", c.file, "Content-Type", "text/csv; charset="+c.charset)
		check.Refused(t, answer, 400, "invalid", c.cause)
		check.Has(t, answer.Field("detail"), "charset=gbk")
	}
}
