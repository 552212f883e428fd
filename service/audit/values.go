package audit

import (
	"bytes"
	"encoding/json"

	"github.com/idmint/idmint/dao"
)

// SpellOut rewrites an event for people. One that replaces tokens by as many is stored with the same token_count twice.
func SpellOut(e dao.Event) {
	if was := e.Before["token_count"]; was != nil && bytes.Equal(was, e.After["token_count"]) {
		delete(e.Before, "token_count")
		delete(e.After, "token_count")
		e.After["tokens"] = json.RawMessage(`"replaced"`)
	}
}
