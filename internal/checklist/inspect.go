package checklist

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/keys"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/logs"
)

// Skew shows in a small sample, and a deploy should not wait long for its gate.
const (
	sampleRecords, sampleBytes = 20_000, 32e6
	// sampleBytesEach lets a fetch of every partition return a whole large batch.
	sampleBytesEach            = 2e6
	sampleTime, allSamplesTime = 10 * time.Second, time.Minute
)

// Inspect gathers the evidence on the topics that a group reads. Without names, dead-letter topics are found by the usual ones.
func Inspect(ctx context.Context, cluster logs.Cluster, g *lag.Group, deadLetterTopics []string, sample bool) (topics []Topic) {
	var names []string
	partitions := map[string]int64{}
	for _, p := range g.Partitions {
		if partitions[p.Topic]++; !p.Abandoned && !slices.Contains(names, p.Topic) {
			names = append(names, p.Topic)
		}
	}
	bounds := keys.DefaultBounds()
	bounds.Records, bounds.Time = sampleRecords, min(sampleTime, allSamplesTime/time.Duration(max(1, len(names))))
	for _, name := range names {
		t := Topic{Settings: settingsOf(ctx, cluster, name), KeysErr: errors.New("key_skew is skipped")}
		if sample {
			bounds.Bytes = min(max(sampleBytes, sampleBytesEach*partitions[name]), keys.DefaultBounds().Bytes)
			var s *keys.Sample
			if s, t.KeysErr = keys.Take(ctx, cluster, name, bounds); t.KeysErr == nil {
				t.Keys = s.Analyse()
			}
		}
		candidates := deadLetterTopics
		if len(candidates) == 0 {
			candidates = collect.DeadLetterNames(sourceOf(name, names))
		}
		t.findDeadLetters(ctx, cluster, candidates, len(deadLetterTopics) > 0)
		topics = append(topics, t)
	}
	return topics
}

// sourceOf lets a retry topic, or a dead-letter topic that the group itself reads, share its source's dead-letter topic.
func sourceOf(name string, all []string) string {
	for _, source := range all {
		if strings.HasPrefix(name, source+"-retry") || slices.Contains(collect.DeadLetterNames(source), name) {
			return source
		}
	}
	return name
}

func (t *Topic) findDeadLetters(ctx context.Context, cluster logs.Cluster, candidates []string, named bool) {
	described, err := cluster.Topics(ctx, candidates...)
	t.Hidden = err
	for _, d := range described {
		switch {
		case d.Name == t.Name:
			t.HoldsDeadLetters = true
		case d.Err == nil:
			t.DeadLetters = append(t.DeadLetters, settingsOf(ctx, cluster, d.Name))
		case named && errors.Is(d.Err, logs.ErrNoTopic):
			t.Missing = d.Name
		case !errors.Is(d.Err, logs.ErrNoTopic) && (t.Hidden == nil || d.Name == candidates[0]):
			t.Hidden = d.Err
		}
	}
}

func settingsOf(ctx context.Context, cluster logs.Cluster, name string) Settings {
	configs, err := cluster.Configs(ctx, name)
	return Settings{name, configs, err}
}
