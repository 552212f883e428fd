//go:build linux

package testnode

import "regexp"

var countCheck = regexp.MustCompile(`(?m),c[0-9a-f]{12}$`)

// WithoutCountChecks takes from an export, as CSV, the one column in which two deployments with the same bizs differ.
func WithoutCountChecks(export string) string { return countCheck.ReplaceAllString(export, "") }
