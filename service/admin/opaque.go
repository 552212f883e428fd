package admin

import (
	"context"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/format/opaque"
)

// ReadCode maps an ID of an opaque biz, as a person may have typed it, back to its count. One that is not reserved was never issued.
func (a *Admin) ReadCode(ctx context.Context, code, typed string) (read opaque.Reading, reserved bool, err error) {
	row, err := a.catalog.Get(ctx, code)
	if err != nil {
		return read, false, err
	}
	cipher := biz.NewOutput(row.Output).Cipher
	if cipher == nil {
		return read, false, service.Invalid("biz %q is not opaque, so its IDs show their count", row.Code)
	}
	read, err = cipher.Read(typed)
	if err != nil {
		return read, false, service.Invalid("%.80q is not an ID of biz %q: %v", typed, row.Code, err)
	}
	top := row.MaxID
	for _, stripe := range a.cfg.Stripes[1:] {
		there, err := service.ReadBizs(ctx, stripe, []string{row.Code})
		if err != nil {
			return read, false, service.Unavailable("a stripe", err)
		}
		top = max(top, there[row.Code].MaxID)
	}
	return read, read.Count > 0 && read.Count <= top, nil
}
