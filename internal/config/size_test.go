package config

import (
	"fmt"
	"strings"
	"testing"
)

// numbered repeats a format, which takes the number of the repetition.
func numbered(format string, times int) string {
	var text strings.Builder
	for i := range times {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestFilesThatWouldTakeLongToReadAreRefused(t *testing.T) {
	const cluster = "- {name: c%d, brokers: kafka}\n"
	for want, text := range map[string]string{
		"more than 16 MiB of text":           "a: &a " + strings.Repeat("x", 200_000) + "\ngroups:\n" + numbered("  g%d: *a\n", 100),
		"more than 512 KiB of them":          "groups:\n  g: {cluster: &a '" + strings.Repeat("*a", 50_000) + "'}\n" + numbered("  g%d: {cluster: *a}\n", 10),
		"more than 20000 patterns":           "groups:\n" + numbered("  g%d*: 1m\n", 20_001),
		":1002: there are more than 1000":    "clusters:\n" + numbered(cluster, 1001),
		"named in at most 2000 places":       "clusters:\n" + numbered(cluster, 500) + "groups:\n" + numbered("  g%d: {cluster: '*z'}\n", 2001),
		"no alias is inside its own anchor":  "groups: &a {g: *a}",
		"more than the limit of 16 MiB":      "receivers:\n- headers:\n" + numbered("    h%d: {file: large}\n", 100),
		"matches no cluster: the clusters a": "clusters:\n" + numbered(cluster, 1000) + "groups: {g: {cluster: other}}",
	} {
		file := writeFiles(t, map[string]string{"keepup.yaml": text, "large": strings.Repeat("x", 500_000)})
		_, err := Load(Flags{Getenv: getenv, File: file})
		wantError(t, err, want)
		if len(err.Error()) > 5000 {
			t.Errorf("the error that says %q has %d bytes", want, len(err.Error()))
		}
	}
}

func TestALargeFileWithAliasesIsRead(t *testing.T) {
	text := "clusters:\n" + numbered("- {name: c%d, brokers: kafka}\n", 50) +
		"groups:\n  first: &usual {limit: 2m, cluster: 'c*'}\n" + numbered("  service-%d-*: *usual\n", 5000)
	c, err := parseText(text, Flags{})
	if err != nil {
		t.Fatal(err)
	}
	if limit := c.For("c7", "service-4999-eu").Limit; limit.Minutes() != 2 {
		t.Errorf("the limit is %s", limit)
	}
}
