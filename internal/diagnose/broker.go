package diagnose

import (
	"fmt"

	"github.com/keepup-kafka/keepup/internal/show"
)

func (e *exam) partitionOffline() {
	offline := e.unexplained(func(p *part) bool { return detailOf(p.Partition).Offline })
	if len(offline) == 0 {
		return
	}
	f := Finding{
		Cause: PartitionOffline, Severity: Critical, Confidence: Certain,
		Summary:     fmt.Sprintf("%s %s no leader.", names(offline), agree(len(offline), "has", "have")),
		Explanation: fmt.Sprintf("%d of %s can be neither read nor written, and the lag there is unknown.", len(offline), show.Count(len(e.parts), "partition")),
		Evidence:    Evidence{"offline_partitions": len(offline), "partitions": len(e.parts)},
		Advice:      "This is the brokers' fault, not the consumers'. Bring back a broker that holds an in-sync replica.",
	}
	if samples := offline[0].samples; len(samples) > 0 {
		f.Evidence["last_measured_seconds_ago"] = round(e.now - samples.last().at)
	}
	e.add(offline, f)
}

// defaultTransactionTimeout is a producer's transaction.timeout.ms. A transaction that is older is not an ordinary one.
const defaultTransactionTimeout = minute

func (e *exam) openTransaction() {
	held := e.unexplained(func(p *part) bool {
		return p.OpenTransaction && p.known && p.frozen > 0 && (p.overdue || p.lag > e.limit || e.usualWait < 0 && p.lag > grace)
	})
	if len(held) == 0 {
		return
	}
	p := held[0]
	at := valueOr(p.WaitingOffset, p.commit)
	f := Finding{
		Cause: OpenTransaction, Severity: e.severity(held), Confidence: Likely,
		Summary: fmt.Sprintf("%s %s held back by a transaction that has been open for %s.", names(held), agree(len(held), "is", "are"), show.Seconds(p.lag)),
		Explanation: fmt.Sprintf("The commit of %s sits at the last stable offset, %s. A read-committed consumer cannot see the %s from there on.",
			p.id, show.Number(at), show.Count(p.end-at, "offset")),
		Evidence: Evidence{"last_stable_offset": at, "held_back_offsets": p.end - at, "open_seconds": round(p.lag)},
		Advice: "This is the producer's fault, not the consumers'. Restart that producer, or wait for its transaction.timeout.ms. " +
			"If it outlasts that, find and abort it with kafka-transactions find-hanging.",
	}
	if x := detailOf(p.Partition).Transaction; x != nil {
		f.Confidence, f.Evidence["producer_id"] = Certain, x.ProducerID
		name := fmt.Sprintf("It belongs to producer %d.", x.ProducerID)
		if x.ID != "" {
			f.Evidence["transactional_id"] = x.ID
			name = fmt.Sprintf("It is transaction %q, of producer %d.", x.ID, x.ProducerID)
		}
		f.Explanation = sentences(f.Explanation, name)
	}
	if !p.overdue && p.lag < min(e.limit, defaultTransactionTimeout) {
		f.Severity = Info
		e.cannotTell("Whether the producer's transactions always last this long.")
	}
	e.add(held, f)
}
