package chaos

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Output is what the checker keeps of a record that a transform wrote.
type Output struct {
	Position     // of the source record
	Index    int // among that record's outputs
	Checksum uint32
}

const outputFormat = "%d %d %d %d"

// OutputsOf returns what a transform must write for a record: one value, or for some two.
func OutputsOf(at Position, checksum uint32) (values [][]byte) {
	for index := range outputCount(at) {
		values = append(values, fmt.Appendf(nil, outputFormat, at.Partition, at.Offset, index, checksum))
	}
	return values
}

func outputCount(at Position) int {
	if at.Offset%5 == 0 {
		return 2
	}
	return 1
}

// ReadOutputs returns a topic's committed records, each partition's in order.
func ReadOutputs(ctx context.Context, brokers []string, topic string) ([]Output, error) {
	var outputs []Output
	err := readTopic(ctx, brokers, topic, kgo.ReadCommitted(), func(r *kgo.Record) {
		var o Output
		if _, err := fmt.Sscanf(string(r.Value), outputFormat, &o.Partition, &o.Offset, &o.Index, &o.Checksum); err != nil {
			o.Position = Position{-1, -1}
		}
		outputs = append(outputs, o)
	})
	return outputs, err
}

// CountWritten counts a topic's records, aborted ones too.
func CountWritten(ctx context.Context, brokers []string, topic string) (n int, err error) {
	err = readTopic(ctx, brokers, topic, kgo.ReadUncommitted(), func(*kgo.Record) { n++ })
	return n, err
}

// TransformReport is the verdict on a transform's topics, as a read-committed consumer sees them.
type TransformReport struct {
	Records    int
	Lost       int // records with neither all their outputs nor a dead letter
	Duplicates int // outputs and dead letters beyond those
	OutOfOrder int // outputs that follow a later one of their key
	Corrupt    int // outputs and dead letters that match no record

	DeadLetters, HealthyDeadLetters int
	RepeatedCalls                   int // successes for a record that had one already
	Aborted                         int // for the caller to fill in
}

// Err is nil if every record took effect exactly once, in its key's order.
func (r TransformReport) Err() error {
	if r.Lost+r.Duplicates+r.OutOfOrder+r.Corrupt == 0 {
		return nil
	}
	return fmt.Errorf("not exactly once: %+v", r)
}

// Untried is nil if the run gave transactions something to hide.
func (r TransformReport) Untried() error {
	if r.RepeatedCalls == 0 || r.Aborted == 0 {
		return errors.New("the run shows nothing, as no work was repeated or no record aborted")
	}
	return nil
}

// CheckTransform needs outputs in their topic's order.
func CheckTransform(source []Record, outputs []Output, letters []DeadLetter, ledger []Entry) TransformReport {
	type fate struct {
		Record
		outputs            [2]int
		letters, successes int
	}
	report := TransformReport{Records: len(source), DeadLetters: len(letters)}
	fates := make(map[Position]*fate, len(source))
	for _, r := range source {
		fates[r.Position] = &fate{Record: r}
	}
	latest := map[string]int64{}
	for _, o := range outputs {
		f := fates[o.Position]
		if f == nil || f.Poison || o.Checksum != f.Checksum || o.Index < 0 || o.Index >= outputCount(o.Position) {
			report.Corrupt++
			continue
		}
		if f.outputs[o.Index]++; f.outputs[o.Index] > 1 {
			continue
		}
		if place := 2*o.Offset + int64(o.Index); place < latest[f.Key] {
			report.OutOfOrder++
		} else {
			latest[f.Key] = place
		}
	}
	for _, letter := range letters {
		if f := fates[letter.Position]; f == nil || letter.Checksum != f.Checksum {
			report.Corrupt++
		} else {
			f.letters++
		}
	}
	for _, e := range ledger {
		if f := fates[e.Position]; f != nil && e.Event == Succeeded {
			report.RepeatedCalls += min(1, f.successes)
			f.successes++
		}
	}
	for at, f := range fates {
		effects := f.outputs[0] + f.outputs[1] + f.letters
		switch want := outputCount(at); {
		case f.letters > 0:
			if report.Duplicates += effects - 1; !f.Poison {
				report.HealthyDeadLetters++
			}
		case f.outputs[0] == 0 || f.outputs[want-1] == 0:
			report.Lost++
		default:
			report.Duplicates += effects - want
		}
	}
	return report
}
