package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keepup-kafka/keepup/internal/dlt"
	"github.com/keepup-kafka/keepup/internal/released"
)

func commandsUnder(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, commandsUnder(child)...)
	}
	return all
}

func TestReleasedFlags(t *testing.T) {
	var lines []string
	for _, cmd := range commandsUnder(new(app).rootCommand()) {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			line := cmd.CommandPath() + " --" + f.Name
			if f.Shorthand != "" {
				lines = append(lines, line+" is -"+f.Shorthand)
			}
			if f.NoOptDefVal == "" {
				line += " VALUE"
			}
			if f.DefValue != "" && f.DefValue != "false" && f.DefValue != "[]" {
				line += ", by default " + f.DefValue
			}
			lines = append(lines, line)
		})
	}
	released.Check(t, "commands", lines)
}

func TestReleasedJSON(t *testing.T) {
	printed := map[string]any{
		"access": accessReport{}, "check": checkResult{}, "demo": demoWelcome{}, "dlt discard": discardResult{}, "dlt export": dlt.Line{},
		"dlt list": deadLetterList{}, "dlt replay": replayResult{}, "dlt show": shownLetters{}, "keys": keysResult{}, "lag": lagResult{},
		"mark": marks{}, "peek": peekJSON{}, "plan": planResult{}, "runbook": runbookEntries{}, "serve": checkedConfig{}, "version": build{}, "why": diagnosis{},
	}
	var lines []string
	for _, cmd := range commandsUnder(new(app).rootCommand()) {
		if cmd.HasSubCommands() {
			continue
		}
		document, listed := printed[strings.TrimPrefix(cmd.CommandPath(), "keepup ")]
		if !listed {
			t.Fatalf("add what %s --json prints to this test", cmd.CommandPath())
		}
		lines = append(lines, released.JSONFields(cmd.CommandPath()+": $", reflect.TypeOf(document))...)
	}
	// Details are collected only for a diagnosis, which does not print them.
	released.Check(t, "json", slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, ".detail") }))
}

func TestCommandsInTheDocsExist(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	inCode := regexp.MustCompile("(?m)(?:`|^(?:\\$ )?)keepup ([a-z][^`#|\n]*)")
	root, checked := new(app).rootCommand(), 0
	root.InitDefaultCompletionCmd()
	for _, page := range append(pages, "../../README.md", "../../CONTRIBUTING.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range inCode.FindAllStringSubmatch(string(text), -1) {
			checked++
			cmd, rest, err := root.Find(strings.Fields(match[1]))
			for _, word := range rest {
				name, _, _ := strings.Cut(strings.Trim(word, "[]"), "=")
				if name, long := strings.CutPrefix(name, "--"); long && name != "help" && cmd.Flag(name) == nil {
					err = fmt.Errorf("there is no --%s", name)
				}
			}
			if err != nil {
				t.Errorf("%s: keepup %s: %v", page, match[1], err)
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d commands were found", checked)
	}
}
