package diagnose

import (
	"fmt"
	"math"
	"slices"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

func partitionsOf(c *crew) float64 { return float64(len(c.parts)) }

func ownersOf(crews []*crew) []string {
	return each(where(crews, func(c *crew) bool { return c.owner != nil }), func(c *crew) string { return who(*c.owner) })
}

func (e *exam) unevenAssignment(s *strain) bool {
	others := each(where(e.crews, func(c *crew) bool { return !slices.Contains(s.behind, c) }), partitionsOf)
	others = append(others, make([]float64, len(e.idle()))...)
	named := ownersOf(s.behind)
	if len(others) == 0 || len(named) < len(s.behind) {
		return false
	}
	slices.Sort(others)
	// A difference of one is as even as the numbers allow.
	owned, usual := slices.Min(each(s.behind, partitionsOf)), others[(len(others)-1)/2]
	if owned < usual+2 || owned < 1.5*usual {
		return false
	}
	e.needed = nil
	e.add(s.parts, Finding{
		Cause: UnevenAssignment, Severity: e.gravity(s.parts), Confidence: Likely,
		Summary: fmt.Sprintf("%s %s %.0f partitions where other members own %.0f, and cannot keep up.", list(named), agree(len(named), "owns", "each own"), owned, usual),
		Explanation: fmt.Sprintf("The %s assignor gives %s %s to handle, of which %s gets done. The other members keep up.",
			e.assignorName(), agree(len(named), "it", "them"), Rate(s.input()), Rate(s.consume())),
		Evidence: Evidence{
			"member_names": named, "partitions_owned": owned, "usual_partitions_owned": usual, "assignor": e.roster.assignor,
			"input_rate": round(s.input()), "consume_rate": round(s.consume()),
		},
		Advice: e.evenAssignorAdvice(),
	})
	return true
}

func (e *exam) evenAssignorAdvice() string {
	switch assignor := e.roster.assignor; {
	case e.group.Type == lag.Consumer && assignor != "uniform":
		return "Set group.remote.assignor=uniform, which spreads all topics' partitions evenly."
	case e.group.Type == lag.Streams || assignor == "stream":
		return "Give every instance the same num.stream.threads, and wait for tasks that are warming up to move."
	case slices.Contains([]string{"uniform", "roundrobin", "sticky", "cooperative-sticky"}, assignor):
		return "This assignor is even when all members subscribe to the same topics: check that they do."
	default:
		return "Use the cooperative-sticky assignor (CooperativeStickyAssignor in Java), which spreads all topics' partitions evenly."
	}
}

func (e *exam) slowMember(s *strain) bool {
	const slower = 0.85
	named := ownersOf(s.behind)
	if len(s.fine) == 0 || len(named) < len(s.behind) {
		return false
	}
	// A peer that keeps up shows only the least that it can do, so the busiest is the measure.
	peer := slices.Max(each(s.fine, (*crew).consume))
	if s.capacity() > slower*peer && (len(s.behind) > len(s.fine) || s.input()/float64(len(s.behind)) > 1.1*peer) {
		return false
	}
	e.needed = nil
	e.add(s.parts, Finding{
		Cause: SlowMember, Severity: e.gravity(s.parts), Confidence: Likely,
		Summary: fmt.Sprintf("%s %s slower than the other members.", list(named), agree(len(named), "is", "are")),
		Explanation: fmt.Sprintf("Only %s partitions lag. %s %s of %s done, while another member keeps up with %s.", agree(len(named), "its", "their"),
			agree(len(named), "It gets", "Each gets"), Rate(s.capacity()), Rate(s.input()/float64(len(named))), Rate(peer)),
		Evidence: Evidence{"member_names": named, "consume_rate": round(s.consume()), "input_rate": round(s.input()), "peer_consume_rate": round(peer)},
		Advice:   "Look at that host: CPU throttling, garbage collection, its network, its version. Replace the member, and see whether the lag follows the partitions.",
	})
	return true
}

func isFed(p *part) bool { return p.input > 0 || p.lagging }

// mostMembers is how many can have one of these partitions. The range assignor deals out each topic from the first member.
func (e *exam) mostMembers(parts []*part) (most int) {
	if e.roster.assignor != "range" {
		return len(parts)
	}
	sizes := map[string]int{}
	for _, p := range parts {
		sizes[p.Topic]++
		most = max(most, sizes[p.Topic])
	}
	return most
}

// membersNeeded allows for whole partitions: the member that gets the most must keep up too.
func (e *exam) membersNeeded(s *strain) *int {
	input := sum(e.parts, inputOf)
	if e.members() == 0 || s.capacity() <= 0 {
		return nil
	}
	if e.group.Type == lag.Share {
		return new(max(1, int(math.Ceil(input/s.consume()*float64(e.members())))))
	}
	most := float64(e.mostMembers(where(e.parts, isFed)))
	if input <= s.capacity() {
		return new(1)
	}
	return new(int(math.Ceil(most / max(1, math.Floor(s.capacity()/input*most)))))
}

func (e *exam) shortOfCapacity(s *strain) bool {
	input, consume := sum(e.parts, inputOf), sum(e.parts, consumeOf)
	f := Finding{
		Cause: SlowConsumers, Severity: e.gravity(s.parts), Confidence: Likely,
		Summary:     "The consumers are slower than the input.",
		Explanation: fmt.Sprintf("%d of %s lag. %s arrive and %s get done.", len(s.parts), show.Count(len(e.parts), "partition"), Rate(input), Rate(consume)),
		Evidence:    Evidence{"input_rate": round(input), "consume_rate": round(consume), "members": e.members(), "partitions": len(e.parts)},
	}
	if f.Severity == Info {
		return false
	}
	if s.catchUp != nil {
		f.Summary = fmt.Sprintf("The consumers are working through a backlog, and need about %s more.", show.Seconds(*s.catchUp))
	}
	if e.needed = e.membersNeeded(s); e.needed != nil {
		f.Evidence["members_needed"] = *e.needed
	}
	shared := slices.ContainsFunc(s.behind, func(c *crew) bool { return len(where(c.parts, isFed)) > 1 })
	switch p, most := s.parts[0], e.mostMembers(where(e.parts, isFed)); {
	case !slices.ContainsFunc(s.parts, func(p *part) bool { return p.overdue || p.delay > trailingBy || p.longestWait() < e.limit/2 }):
		f.Summary = fmt.Sprintf("The group commits only about every %s, which is too seldom for its limit.", show.Seconds(e.commitInterval(p)))
		f.Advice = "Each commit catches up, so more consumers will not help. Commit or checkpoint more often, or raise the limit."
	case e.memberless():
		f.Advice = "The group has no members, so this is a job that assigns itself partitions: raise its parallelism, or make it faster."
	case e.group.Type != lag.Share && (e.members() >= e.mostMembers(e.parts) || !shared):
		f.Cause = PartitionCeiling
		delete(f.Evidence, "members_needed") // capped at the partitions, it would read as if there were enough
		f.Summary = fmt.Sprintf("%s Every busy partition has its own member already.", f.Summary)
		f.Advice = "More members would sit idle. Handle each partition's keys concurrently, as Keepup's library does, or add partitions, " +
			"which moves keys and so breaks their order while the backlog drains."
		if e.group.Type == lag.Streams || e.roster.assignor == "stream" {
			f.Advice = "More threads would sit idle. Make the topology faster, or add partitions, which moves keys and so means resetting its state."
		}
	case s.catchUp != nil || e.needed == nil || *e.needed <= e.members():
		f.Advice = "More members would clear it sooner, if the downstream can take them."
	case e.group.Type != lag.Share && input > s.capacity()*float64(most):
		f.Advice = fmt.Sprintf("Go from %d to %d members, if the downstream can take them. That is one a partition and still too few: "+
			"also make the handler faster or concurrent by key.", e.members(), most)
	default:
		f.Advice = fmt.Sprintf("Go from %d to %d members, if the downstream can take them. More than that clears the backlog sooner.", e.members(), *e.needed)
	}
	e.addConcurrency(&f, s.parts[0])
	e.add(s.parts, f)
	return true
}

// addConcurrency corrects the advice for our library, which partitions do not cap.
func (e *exam) addConcurrency(f *Finding, p *part) {
	note := e.freshNote(p)
	if note == nil {
		return
	}
	f.Evidence["running"], f.Evidence["concurrency"] = note.Running, note.Concurrency
	f.Explanation = sentences(f.Explanation, fmt.Sprintf("The owner of %s is running %d of the %s it may.", p.id, note.Running, show.Count(note.Concurrency, "call")))
	if float64(note.Running) >= fullConcurrency*float64(note.Concurrency) {
		f.Confidence, f.Advice = Certain, "Raise Config.Concurrency, if the downstream can take it."
	} else {
		f.Advice = "Concurrency is not the limit. Look at the route's rate limit, its order (ByPartition runs one call a partition), the buffer, and how many keys there are."
	}
}
