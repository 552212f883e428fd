package admin

import (
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/decode"
	"github.com/idmint/idmint/service/snowflake"
)

const maxPastedBytes = 128 << 10

type foundView struct {
	decode.Found
	// An opaque ID has these.
	Count    int64 `json:"count,string,omitempty"`
	Reserved *bool `json:"reserved,omitempty"`
}

type decodedView struct {
	Items []foundView `json:"items"`
	More  int         `json:"more"`
}

// decode finds the IDs in any text: those of an opaque biz if one is named, and otherwise those that need no key.
func (a *routes) decode(c *gin.Context) error {
	var code string
	if err := parseOptions(c, options{"biz": verbatim(&code)}); err != nil {
		return err
	}
	text, err := transport.ReadText(transport.OnGin(c), maxPastedBytes)
	if err != nil {
		return err
	}
	var view decodedView
	if code == "" {
		view = a.findIDs(text)
	} else {
		view, err = a.findCodes(c, code, text)
	}
	if err == nil {
		c.JSON(http.StatusOK, view)
	}
	return err
}

func (a *routes) findIDs(text string) decodedView {
	var layout *snowflake.Layout
	if a.Keeper != nil {
		layout = new(a.Keeper.Layout())
	}
	found, more := decode.Find(text, layout)
	view := decodedView{Items: make([]foundView, len(found)), More: more}
	for i, one := range found {
		view.Items[i].Found = one
	}
	return view
}

// findCodes takes a text in which no word is a code for one that a person has typed, so that a slip in it is explained.
func (a *routes) findCodes(c *gin.Context, code, text string) (view decodedView, err error) {
	if err := a.reach(c, code); err != nil {
		return view, err
	}
	if a.Catalog == nil {
		return view, service.Invalid("this node serves no bizs; leave out biz, or try another node")
	}
	row, err := a.Catalog.Get(c.Request.Context(), code)
	if err != nil {
		return view, err
	}
	cipher := biz.NewOutput(row.Output).Cipher
	codes, more := decode.Codes(text, func(word string) bool {
		if cipher == nil || len(word) < row.OpaqueDigits { // Read would pad any small number
			return false
		}
		_, err := cipher.Read(word)
		return err == nil
	})
	if len(codes) == 0 {
		codes = []string{strings.TrimSpace(text)}
	}
	view.More = more
	for _, typed := range codes {
		read, reserved, err := a.Admin.ReadCode(c.Request.Context(), code, typed)
		if err != nil {
			return view, err
		}
		view.Items = append(view.Items, foundView{decode.Found{ID: read.Code, Kind: "opaque"}, read.Count, &reserved})
	}
	return view, nil
}
