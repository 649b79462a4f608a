package yamltree

import (
	"fmt"
	"strings"
	"testing"
)

func describe(text string) string {
	documents, err := Flatten(text)
	if err != nil {
		return err.Error()
	}
	var parts []string
	for i, entries := range documents {
		for _, entry := range entries {
			parts = append(parts, fmt.Sprintf("%d:%d %s=%s", i, entry.Line, entry.Key, entry.Text()))
		}
	}
	return strings.Join(parts, "; ")
}

var flattened = map[string]string{
	"a:\n  b.c: 007\n  d:":                         "0:2 a.b.c=007; 0:3 a.d=",
	`{"a": {"b": ["x", "y"]}}`:                     "0:1 a.b=x,y",
	"a: [{b: 1}, {b: 2}]\n---\na: 3":               "0:1 a.0.b=1; 0:1 a.1.b=2; 1:3 a=3",
	"a: &a {x: 1, y: 2}\nb: {<<: *a, x: 3}":        "0:1 a.x=1; 0:1 a.y=2; 0:2 b.x=3; 0:1 b.y=2",
	"a: &a {x: 1}\nb: {<<: [*a, {x: 2, y: true}]}": "0:1 a.x=1; 0:1 b.x=1; 0:2 b.y=true",
}

func TestFlatten(t *testing.T) {
	for text, want := range flattened {
		if got := describe(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	long := strings.Repeat("x", 100_000)
	for want, text := range map[string]string{
		"line 6: the file holds more than 200000 values":  laughs,
		"line 2: the file holds more than 16 MiB of text": "a: &a " + long + "\nb: [" + strings.Repeat("*a, ", 200) + "]",
		"keys come to more than 16 MiB":                   "? " + long + "\n: [" + strings.Repeat("{a: b}, ", 200) + "]",
		"no alias is inside its own anchor":               "a: &a [*a]",
		"it is not YAML, near line 2":                     "hunter2: 1\nhunter2: 2",
		"it is not YAML: ":                                "a: *hunter2",
	} {
		if got := describe(text); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %.200q, want %q", got, want)
		}
	}
}

func FuzzFlatten(f *testing.F) {
	for text := range flattened {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := Flatten(text + "\n# hunter2")
		if err != nil && (len(err.Error()) > 200 || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("the error quotes the file: %v", err)
		}
	})
}
