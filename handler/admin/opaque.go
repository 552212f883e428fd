package admin

import (
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
)

// opaqueView never shows the key. digits is the length of any code, as programs may rely on it.
type opaqueView struct {
	Digits   int    `json:"digits"`
	Length   int    `json:"length,omitempty"`
	Alphabet string `json:"alphabet,omitempty"`
	Check    bool   `json:"check,omitempty"`
	Prefix   string `json:"prefix,omitempty"`
}

func viewOpaque(row dao.Biz) opaqueView {
	if row.OpaqueAlphabet == "" {
		return opaqueView{Digits: row.OpaqueDigits, Check: row.OpaqueCheck, Prefix: row.OpaquePrefix}
	}
	return opaqueView{Digits: row.OpaqueDigits, Length: row.OpaqueDigits, Alphabet: row.OpaqueAlphabet, Check: row.OpaqueCheck, Prefix: row.OpaquePrefix}
}

// guessability says how many of a new biz's codes could come to be valid.
func guessability(row dao.Biz) []string {
	cipher := biz.NewOutput(row.Output).Cipher
	if cipher == nil {
		return nil
	}
	ceiling := min(row.Ceiling, cipher.Capacity())
	if ceiling == cipher.Capacity() && cipher.Share(ceiling) > 0.5 {
		return []string{fmt.Sprintf("with no ceiling, every code can come to be valid; after %d codes, 1 guess in 1000 hits", int64(0.001/cipher.Share(1)))}
	}
	return []string{fmt.Sprintf("at its ceiling, 1 in %.0f codes would be valid", 1/cipher.Share(ceiling))}
}

func (a *routes) decodeOpaque(c *gin.Context) error {
	read, reserved, err := a.Admin.ReadCode(c.Request.Context(), c.Param("biz"), c.Param("id"))
	if err == nil {
		c.JSON(http.StatusOK, struct {
			ID       string `json:"id"`
			Count    int64  `json:"count,string"`
			Reserved bool   `json:"reserved"`
		}{read.Code, read.Count, reserved})
	}
	return err
}
