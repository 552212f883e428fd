package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualNamesOnlyTestsAndFilesThatExist(t *testing.T) {
	var tests strings.Builder
	pages := map[string]string{}
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if isTest, isPage := strings.HasSuffix(path, "_test.go"), strings.HasSuffix(path, ".md"); err == nil && (isTest || isPage) {
			content, _ := os.ReadFile(path)
			if isPage {
				pages[path] = string(content)
			} else {
				tests.Write(content)
			}
		}
		return err
	})
	if err != nil || len(pages) == 0 {
		t.Fatalf("%d pages: %v", len(pages), err)
	}
	for path, page := range pages {
		for _, name := range regexp.MustCompile("`((?:Test|Benchmark)[A-Z]\\w+)`").FindAllStringSubmatch(page, -1) {
			if !strings.Contains(tests.String(), "func "+name[1]+"(") {
				t.Errorf("%s names %s", path, name[1])
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)[)#]`).FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s links to %s", path, link[1])
			}
		}
	}
}
