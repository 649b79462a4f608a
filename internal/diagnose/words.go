package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

func (p Partition) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Number) }

func names(parts []*part) string {
	return list(each(parts, func(p *part) string { return p.id.String() }))
}

// list joins a few items and counts the rest.
func list(items []string) string {
	const most = 4
	if len(items) > most {
		items = append(items[:most-1:most-1], show.Number(len(items)-most+1)+" more")
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// agree picks the form of a verb that fits a count.
func agree(count int, one, many string) string {
	if count == 1 {
		return one
	}
	return many
}

func who(m lag.Owner) string {
	return cmp.Or(m.InstanceID, m.ClientID, m.MemberID) + " on " + m.Host
}

// Rate writes offsets a second: 0.4/s, 1,250/s.
func Rate(perSecond float64) string {
	if perSecond < 9.95 {
		return strings.TrimSuffix(strconv.FormatFloat(perSecond, 'f', 1, 64), ".0") + "/s"
	}
	return show.Number(int64(perSecond+0.5)) + "/s"
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func round(value float64) float64 { return math.Round(value*100) / 100 }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(where(all, func(s string) bool { return s != "" }), " ")
}

func (e *exam) peekCommand(p *part) string {
	group, partition := show.ShellWord(e.group.Name), show.ShellWord(p.id.String())
	if strings.HasPrefix(e.group.Name, "-") || strings.HasPrefix(p.Topic, "-") {
		group = "-- " + group
	}
	return "keepup peek " + group + " " + partition
}
