package diagnose

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Record keys and handlers' error text often hold customers' ids and addresses. This file lists what a finding
// may tell someone who is not let in to the server. Whatever is not listed is left out.

// Withheld stands in a public finding's sentences for text that was left out.
const Withheld = "[withheld]"

// publicWording lists the causes whose sentences hold a record's key, value, header or error only in double quotes,
// as %q writes them. The sentences of any other cause are not passed on.
var publicWording = []Cause{
	PartitionOffline, OffsetReset, OpenTransaction, Backpressure, RebalanceLoop, UnreadTopic, DeployRebalance, NoConsumers,
	UnreadPartitions, UnownedPartition, StuckMember, StuckPartition, HotPartition, ProcessingSlowed, Burst, UnevenAssignment,
	SlowMember, PartitionCeiling, SlowConsumers, RetentionLoss, RetentionRisk, DeadLetters, IdleMembers,
}

// publicEvidence lists the evidence, other than numbers, that comes from no record.
var publicEvidence = []string{
	"assignor", "deploy", "last_commit", "member", "member_names", "reason", "since", "topic", "topics", "transactional_id",
}

// Public returns the finding with no record key and no error text. It goes by the finding alone,
// so it also holds for one that was stored.
func (f Finding) Public() Finding {
	public := Finding{Cause: f.Cause, Severity: f.Severity, Confidence: f.Confidence, Partitions: f.Partitions, Evidence: Evidence{}}
	for name, value := range f.Evidence {
		if isNumber(value) || slices.Contains(publicEvidence, name) {
			public.Evidence[name] = value
		}
	}
	if !slices.Contains(publicWording, f.Cause) {
		public.Summary = f.bareSummary()
		public.Explanation = "The details are " + Withheld + "."
		public.Advice = "See keepup runbook " + string(f.Cause) + "."
		return public
	}
	public.Summary = withoutQuotes(f.Summary, public.Evidence)
	public.Explanation = withoutQuotes(f.Explanation, public.Evidence)
	public.Advice = withoutQuotes(f.Advice, public.Evidence)
	return public
}

func isNumber(value any) bool {
	switch value.(type) {
	case int, int32, int64, float64:
		return true
	default:
		return false
	}
}

// bareSummary names the cause and the partitions, and uses none of the finding's own sentences.
func (f Finding) bareSummary() string {
	if len(f.Partitions) == 0 {
		return fmt.Sprintf("The cause is %s.", f.Cause)
	}
	return fmt.Sprintf("The cause is %s, in %s.", f.Cause, list(each(f.Partitions, Partition.String)))
}

// withoutQuotes withholds all from the first double quote to the last, unless that is a piece of the public evidence.
// It does not pair the quotes, since one stray quote in a client's name would turn the pairs inside out.
func withoutQuotes(text string, public Evidence) string {
	first := strings.Index(text, `"`)
	if first < 0 {
		return text
	}
	last := strings.LastIndex(text, `"`)
	if last == first { // the text may have been cut short
		return text[:first] + Withheld
	}
	for _, value := range public {
		name, isText := value.(string)
		if isText && strconv.Quote(name) == text[first:last+1] {
			return text
		}
	}
	return text[:first] + Withheld + text[last+1:]
}
