package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/keepup-kafka/keepup/internal/demo"
	"github.com/keepup-kafka/keepup/internal/show"
)

type demoWelcome struct {
	URL      string       `json:"url"`
	Broker   string       `json:"broker"`
	Groups   []demo.Group `json:"groups"`
	Commands []string     `json:"commands"`
}

// everyAddress turns the addresses that can only be listened on into one that can be visited.
var everyAddress = strings.NewReplacer("//[::]:", "//127.0.0.1:", "//0.0.0.0:", "//127.0.0.1:")

func (c *demoCommand) printWelcome(url, broker string) error {
	url = everyAddress.Replace(url)
	keepup, server := ownCommand(), show.ShellWord(url)
	w := demoWelcome{URL: url, Broker: broker, Groups: demo.Groups, Commands: []string{
		fmt.Sprintf("%s lag --limit 30s -b %s", keepup, broker),
		fmt.Sprintf("%s why %s --server %s", keepup, demo.Shipping, server),
		fmt.Sprintf("%s peek %s %s -b %s", keepup, demo.Ledger, demo.PoisonedPartition, broker),
		fmt.Sprintf("%s dlt list -b %s", keepup, broker),
		fmt.Sprintf("%s mark 'my first marker' --group %s --server %s", keepup, demo.OrderEmails, server),
	}}
	if c.json {
		return c.printJSON(w, "") // one line, so that a script can read it while the demo runs
	}
	var text strings.Builder
	fmt.Fprintf(&text, "A small shop is running on an embedded Kafka broker, and Keepup is watching it.\n\n")
	fmt.Fprintf(&text, "  Dashboard  %s\n  Broker     %s\n\nWithin a minute, its groups show:\n\n", w.URL, w.Broker)
	for _, g := range w.Groups {
		fmt.Fprintf(&text, "  %-16s %s\n", g.Name, g.Shows)
	}
	fmt.Fprintf(&text, "\nTry these in another terminal:\n\n  %s\n\nCtrl-C stops it and leaves nothing behind.\n", strings.Join(w.Commands, "\n  "))
	return c.print(text.String())
}

// ownCommand is what to type, in any directory, to run this program again.
func ownCommand() string {
	self, err := os.Executable()
	if err != nil {
		return "keepup"
	}
	onPath, _ := exec.LookPath("keepup") // empty when there is none
	dir, _ := os.Getwd()
	return commandFor(self, onPath, dir)
}

func commandFor(self, onPath, dir string) string {
	if sameFile(self, onPath) {
		return "keepup"
	}
	// The path of what go run built works too, but fills a line.
	if _, err := os.Stat(filepath.Join(dir, "cmd", "keepup", "main.go")); err == nil && strings.Contains(self, "go-build") {
		return fmt.Sprintf("go run -C %s ./cmd/keepup", show.ShellWord(dir))
	}
	return show.ShellWord(self)
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
