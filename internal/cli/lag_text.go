package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

func partitionName(p *lag.Partition) string { return fmt.Sprintf("%s/%d", p.Topic, p.Partition) }

func secondsText(seconds *float64) string {
	if seconds == nil {
		return "?"
	}
	return show.Seconds(*seconds)
}

func lost(p *lag.Partition) int64 {
	if p.LostOffsets == nil {
		return 0
	}
	return *p.LostOffsets
}

func membership(g *lag.Group) string {
	var text string
	switch {
	case g.Members == nil:
		text = "members unknown"
	case *g.Members == 0:
		text = "no members"
	case g.State == "Stable":
		text = show.Count(*g.Members, "member")
	default:
		text = show.Count(*g.Members, "member") + ", " + g.State
	}
	if g.Type == lag.Share || g.Type == lag.Streams {
		text += ", " + g.Type + " group"
	}
	return text
}

// offsetsLeft returns a partition's offsets left, and whether that is only the most that there can be.
func offsetsLeft(p *lag.Partition) (left int64, atMost bool) {
	return *cmp.Or(p.UnfinishedOffsets, p.LagOffsets), p.Committed == nil && *p.LagOffsets > 0
}

func leftText(p *lag.Partition) string {
	if p.LagOffsets == nil {
		return "?"
	}
	left, atMost := offsetsLeft(p)
	return boundedNumber(left, false, atMost)
}

func totalLeft(g *lag.Group) string {
	var total int64
	atLeast, atMost := g.Reason != "", false
	for i := range g.Partitions {
		switch p := &g.Partitions[i]; {
		case p.Abandoned:
		case p.LagOffsets == nil:
			atLeast = true
		default:
			left, bound := offsetsLeft(p)
			total, atMost = total+left, atMost || bound
		}
	}
	return boundedNumber(total, atLeast, atMost)
}

func boundedNumber(n int64, atLeast, atMost bool) string {
	switch {
	case atLeast && (atMost || n == 0):
		return "?"
	case atLeast:
		return "≥" + show.Number(n)
	case atMost:
		return "≤" + show.Number(n)
	default:
		return show.Number(n)
	}
}

func errorText(e lag.Error) string {
	if e.Group != "" {
		return fmt.Sprintf("group %q: %s", e.Group, e.Message)
	}
	return e.Message
}

// foldErrors gives one line to each message, so that one broker's groups cannot push the table off the screen.
func foldErrors(errs []lag.Error) (lines []string) {
	const named = 3
	groups := map[string][]string{}
	for _, e := range errs {
		groups[e.Message] = append(groups[e.Message], strconv.Quote(e.Group))
	}
	for _, e := range errs {
		switch sharing := groups[e.Message]; {
		case len(sharing) == 1:
			lines = append(lines, errorText(e))
		case len(sharing) > named:
			lines = append(lines, fmt.Sprintf("groups %s and %s more: %s", strings.Join(sharing[:named], ", "), show.Number(len(sharing)-named), e.Message))
		case len(sharing) > 1:
			lines = append(lines, fmt.Sprintf("groups %s: %s", strings.Join(sharing, ", "), e.Message))
		}
		delete(groups, e.Message)
	}
	return lines
}
