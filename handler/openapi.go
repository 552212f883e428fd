package handler

import (
	_ "embed" // for the description
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var description string

// openAPI converts the description for each request, since it is seldom read.
func openAPI(version string) endpoint {
	return func(x Exchange) error {
		var document map[string]any
		if err := yaml.Unmarshal([]byte(strings.Replace(description, "VERSION", strconv.Quote(version), 1)), &document); err != nil {
			return err
		}
		return sendOK(x, document)
	}
}
