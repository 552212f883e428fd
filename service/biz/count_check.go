package biz

import (
	"crypto/sha256"
	"fmt"

	"github.com/idmint/idmint/dao"
)

// CountCheck stands, in an export, for a count and the deployment that it is from. Its letter keeps a spreadsheet from
// taking it for a number.
func CountCheck(deployment string, counter dao.Counter) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", deployment, counter.Code, counter.Period, counter.MaxID))
	return fmt.Sprintf("c%x", sum[:6])
}
