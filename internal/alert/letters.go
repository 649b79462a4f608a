package alert

import (
	"slices"

	"github.com/keepup-kafka/keepup/internal/lag"
)

func (g *reading) deadLetters() []lag.DeadLetters {
	if g.Measured == nil || g.Measured.Detail == nil {
		return nil
	}
	return g.Measured.Detail.DeadLetters
}

func (g *reading) lettersIn(topic string) *lag.DeadLetters {
	all := g.deadLetters()
	if i := slices.IndexFunc(all, func(d lag.DeadLetters) bool { return d.Topic == topic }); i >= 0 {
		return &all[i]
	}
	return nil
}

// holding lists the topics with dead letters outstanding. One that had some stays until it is seen to have none.
func (g *reading) holding(before []string) (topics []string) {
	for _, d := range g.deadLetters() {
		if d.Outstanding.Count() > 0 || !d.Outstanding.Complete() && slices.Contains(before, d.Topic) {
			topics = append(topics, d.Topic)
		}
	}
	return topics
}

// unlisted returns the topics that this sweep says nothing of. A finding outlasts that, and they must not be forgotten.
func (g *reading) unlisted(topics []string) []string {
	return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return g.lettersIn(topic) != nil })
}

// lostCount reports whether a topic that had dead letters outstanding can no longer be counted.
func (g *reading) lostCount(holding []string) bool {
	if len(holding) > 0 && (g.Measured == nil || g.Measured.Detail == nil) {
		return true
	}
	return len(holding) > 0 && slices.ContainsFunc(g.holding(holding), func(topic string) bool { return slices.Contains(holding, topic) })
}

// countsAllLetters reports whether the ledgers answer for everything, so that nothing rests on what was watched.
func (g *reading) countsAllLetters() bool {
	all := g.deadLetters()
	return len(all) > 0 && !slices.ContainsFunc(all, func(d lag.DeadLetters) bool { return !d.Outstanding.Complete() })
}
