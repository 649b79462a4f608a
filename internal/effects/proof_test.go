//go:build unix

package effects_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

var (
	long     = flag.Bool("long", false, "run TestProof for 120 faults")
	noInbox  = flag.Bool("no-inbox", false, "run TestProof with the inbox off, which must fail")
	seedFlag = flag.Uint64("seed", 0, "seed of TestProof's faults and transfers (default random)")
)

// proof sends money transfers through outbox, Kafka and inbox while everything but Kafka is broken in turn.
type proof struct {
	t        *testing.T
	kafka    *testbed.Cluster
	postgres *testbed.Postgres
	bank     *bank
	random   *rand.Rand
	dir      string

	role              role
	relays, consumers []*child
}

func TestProof(t *testing.T) {
	t.Parallel()
	seed, rounds := cmp.Or(*seedFlag, rand.Uint64()), 1
	if *long {
		rounds = 20
	}
	p := newProof(t, seed)
	t.Logf("-seed %d", seed)
	var payers []func()
	for i := range uint64(4) {
		payers = append(payers, background(t, func(ctx context.Context) error {
			return p.bank.pay(ctx, rand.New(rand.NewPCG(seed, 1+i)), 10*time.Millisecond)
		}))
	}
	p.awaitFlow()

	// A run that saw no duplicates would prove nothing, so it goes on until it has both kinds.
	suffered := 0
	for round := 0; round < rounds || p.resent() == 0 || p.redelivered() == 0; round++ {
		if round >= rounds+8 {
			t.Fatalf("after %d faults, %d resent and %d redelivered: want both", suffered, p.resent(), p.redelivered())
		}
		for _, i := range p.random.Perm(len(faults)) {
			time.Sleep(time.Duration(p.random.IntN(300)) * time.Millisecond)
			t.Log(faults[i].name)
			faults[i].inject(p)
			p.awaitFlow()
			suffered++
		}
	}
	for _, stop := range payers {
		stop()
	}
	p.awaitEnd()

	p.bank.audit()
	equal(t, "dead letters", len(awaitRecords(t, p.kafka, p.role.Topic+"-dlt", 0)), 0)
	t.Logf("%d transfers, %d effects, %d faults; duplicates: %d resent by relays, %d redelivered to consumers",
		p.bank.count("SELECT FROM transfers"), p.bank.count("SELECT FROM applied"), suffered, p.resent(), p.redelivered())
}

func newProof(t *testing.T, seed uint64) *proof {
	// Only the server crashes, not the machine, so nothing written is lost without fsync.
	p := &proof{t: t, postgres: testbed.DedicatedPostgres(t, "fsync=off"), kafka: testbed.Kafka(t), random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir()}
	p.role = role{
		Brokers: p.kafka.Brokers, Database: p.postgres.Database(t), Topic: p.kafka.Topic(6), Group: testbed.Name("ledger"),
		Deliveries: filepath.Join(p.dir, "deliveries"), NoInbox: *noInbox,
	}
	p.kafka.CreateTopic(p.role.Topic+"-dlt", 6)
	p.bank = openBank(t, p.role.Database, p.role.Topic)
	for i := range 2 {
		consumer := &child{role: p.role}
		consumer.role.InstanceID = fmt.Sprint("consumer-", i)
		p.relays, p.consumers = append(p.relays, &child{role: p.role}), append(p.consumers, consumer)
	}
	for _, c := range slices.Concat(p.relays, p.consumers) {
		p.start(c)
		t.Cleanup(func() { c.process.Kill() })
	}
	t.Cleanup(func() {
		if log := p.relays[0].process.Output(); t.Failed() && !*noInbox {
			t.Logf("the processes' log ends:\n%s", log[max(0, len(log)-20_000):])
		}
	})
	return p
}

// awaitFlow waits until a transfer that is made from now on has taken effect.
func (p *proof) awaitFlow() {
	p.t.Helper()
	made := p.bank.count("SELECT FROM transfers")
	testbed.Eventually(p.t, func() error {
		if p.bank.count("SELECT FROM applied") <= made {
			return errors.New("transfers are not taking effect")
		}
		return nil
	})
}

// awaitEnd waits until the outbox is empty and the group has committed every record, repeats included.
func (p *proof) awaitEnd() {
	p.t.Helper()
	testbed.Eventually(p.t, func() error {
		unsent := p.bank.count("SELECT seq FROM keepup_outbox UNION ALL SELECT seq FROM keepup_outbox_held")
		ends, err := p.kafka.Admin.ListEndOffsets(p.t.Context(), p.role.Topic)
		commits, commitErr := p.kafka.Committed(p.role.Group, p.role.Topic)
		for partition, end := range ends[p.role.Topic] {
			err = errors.Join(err, differs("commit", commits[partition], end.Offset))
		}
		return errors.Join(err, commitErr, differs("unsent rows", unsent, 0))
	})
}

// resent counts the records in Kafka that repeat an earlier one's id.
func (p *proof) resent() int {
	var ids []string
	for _, r := range awaitRecords(p.t, p.kafka, p.role.Topic, 0) {
		ids = append(ids, idOf(r))
	}
	return repeats(ids)
}

// redelivered counts the handler's successes at an offset where it had succeeded before.
func (p *proof) redelivered() int {
	return repeats(strings.Fields(string(must(os.ReadFile(p.role.Deliveries)))))
}

func repeats(values []string) int {
	slices.Sort(values)
	return len(values) - len(slices.Compact(values))
}
