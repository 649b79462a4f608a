package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// anchors are those that a Git host makes of a page's headings.
func anchors(page []byte) (all []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllSubmatch(page, -1) {
		kept := regexp.MustCompile(`[^\w -]`).ReplaceAll(heading[1], nil)
		all = append(all, strings.ToLower(strings.ReplaceAll(string(kept), " ", "-")))
	}
	return all
}

func TestEveryLinkLeadsSomewhereAndTheReadmeLeadsToEveryPage(t *testing.T) {
	pages, _ := filepath.Glob("*.md")
	unlinked := slices.Clone(pages)
	for _, page := range append(pages, "../README.md", "../CONTRIBUTING.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#"]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(string(text), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(target)
			content, _ := os.ReadFile(target) // a directory has none
			if err != nil || link[2] != "" && !slices.Contains(anchors(content), link[2]) {
				t.Errorf("%s: %s leads nowhere", page, link[0][1:])
			}
			if page == "../README.md" {
				unlinked = slices.DeleteFunc(unlinked, func(p string) bool { return p == filepath.Base(target) })
			}
		}
	}
	if len(unlinked) > 0 {
		t.Errorf("the README does not link to %v", unlinked)
	}
}
