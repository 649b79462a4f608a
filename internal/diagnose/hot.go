package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	// hotFactor is how many times its siblings' input makes a partition hot.
	hotFactor = 2
	// leastCounted is how many offsets a rate must rest on before it is compared with another.
	leastCounted = 20
	// dominantShare makes one key the cause, and not several that hash alike.
	dominantShare = 0.25
)

// siblingInputs returns the usual input of a partition of each topic that has several.
func (e *exam) siblingInputs() map[string]float64 {
	rates := map[string][]float64{}
	for _, p := range where(e.parts, func(p *part) bool { return p.rated }) {
		rates[p.Topic] = append(rates[p.Topic], p.input)
	}
	usual := map[string]float64{}
	for topic, all := range rates {
		if slices.Sort(all); len(all) > 1 {
			usual[topic] = median(all[:len(all)-1])
		}
	}
	return usual
}

func (e *exam) hotPartition() {
	candidates := e.unexplained(func(p *part) bool { return p.rated && slices.ContainsFunc(p.crew.parts, isLagging) })
	if len(candidates) == 0 || e.group.Type == lag.Share { // whose members all share a partition
		return
	}
	usual := e.siblingInputs()
	hot := where(candidates, func(p *part) bool {
		siblings, has := usual[p.Topic]
		if note := e.freshNote(p); note != nil && note.HotKey != nil && p.lagging && (!has || p.input > siblings) {
			return true
		}
		// A member that could serve it with time to spare, given nothing else, is short of help instead.
		return has && p.input*(e.now-e.from) >= leastCounted && p.input > hotFactor*siblings && p.lag > trailingBy &&
			p.crew.consume() > 0 && (p.Owner == nil && p.lagging || p.input > p.crew.consume()/2 || p.input > p.crew.input()/2)
	})
	if len(hot) == 0 {
		return
	}
	slices.SortStableFunc(hot, func(a, b *part) int { return cmp.Compare(b.input, a.input) })
	p := hot[0]
	topicInput := sum(where(e.parts, func(other *part) bool { return other.Topic == p.Topic }), inputOf)
	share := p.input / max(topicInput, p.input, 1e-9)
	f := Finding{
		Cause: HotPartition, Severity: e.gravity(hot), Confidence: Likely,
		Summary: fmt.Sprintf("%s is hot: it takes %s of its topic's input.", p.id, percent(share)),
		Explanation: fmt.Sprintf("It gets %s against %s for a usual sibling, and its member gets %s done.",
			Rate(p.input), Rate(usual[p.Topic]), Rate(p.crew.consume())),
		Evidence: Evidence{"input_rate": round(p.input), "sibling_input_rate": round(usual[p.Topic]), "consume_rate": round(p.consume), "input_share": round(share)},
	}
	f.Advice = e.nameHotKey(&f, p)
	if p.Owner == nil || p.input > p.crew.consume() || len(p.crew.parts) == 1 || e.onLibrary(hot) {
		f.Advice = sentences("More consumers will not help.", f.Advice)
	} else {
		f.Advice = sentences("A member with only this partition would just keep up; beyond that, more consumers will not help.", f.Advice)
	}
	f.Advice = sentences(f.Advice, "See what another key would do (keepup keys --suggest "+show.Operand(p.Topic)+").")
	if others := hot[1:]; len(others) > 0 {
		f.Explanation = sentences(f.Explanation, fmt.Sprintf("%s %s hot too.", names(others), agree(len(others), "is", "are")))
	}
	e.add(hot, f)
	for _, p := range where(hot, func(p *part) bool { return p.Owner != nil }) {
		e.explain(p.crew.parts) // they wait behind it
	}
}

// nameHotKey adds what is known of the partition's keys, and returns the advice that follows from it.
func (e *exam) nameHotKey(f *Finding, p *part) (advice string) {
	const splitKey = "Split that key, as by adding a sub-key where order allows, or make its records cheaper."
	key, advice := "", "Find the key or the producer that favours this partition, and spread it."
	if sample := detailOf(p.Partition).Keys; sample != nil && sample.Records > 0 {
		share := float64(sample.TopRecords) / float64(sample.Records)
		f.Evidence["sampled_records"], f.Evidence["key_share"] = sample.Records, round(share)
		found := fmt.Sprintf("%s is %s of its latest %s.", keyName(sample.TopKey), percent(share), show.Count(sample.Records, "record"))
		switch {
		case sample.Keyless > sample.Records/2:
			found = fmt.Sprintf("%s of its latest records have no key.", percent(float64(sample.Keyless)/float64(sample.Records)))
			advice = "A producer is choosing this partition: check its partitioner."
		case share >= dominantShare:
			key, advice = sample.TopKey, splitKey
		default:
			found = "No key dominates. " + found
			advice = "Many keys share this partition: check the producers' partitioner, or handle its keys concurrently, as Keepup's library does."
		}
		f.Explanation = sentences(f.Explanation, found)
	}
	if note := e.freshNote(p); note != nil && note.HotKey != nil {
		f.Confidence, f.Evidence["key_waiting_records"] = Certain, note.HotKey.Waiting
		key, advice = cmp.Or(key, note.HotKey.Key), splitKey
		f.Explanation = sentences(f.Explanation, fmt.Sprintf("The consumer holds %s of one key, which must run in order.", show.Count(note.HotKey.Waiting, "record")))
	}
	if key != "" {
		f.Evidence["key"] = key
		f.Summary = fmt.Sprintf("%s is hot because of key %q.", p.id, key)
	}
	return advice
}

func keyName(key string) string {
	if key == "" {
		return "One key"
	}
	return fmt.Sprintf("Key %q", key)
}
