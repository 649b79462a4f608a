package cli_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// commitWithNote makes a group look like a stopped one on the library.
func (o *office) commitWithNote(group string) {
	var commits kadm.Offsets
	commits.Add(kadm.Offset{Topic: o.topic, LeaderEpoch: -1, Metadata: new(wire.Note{WrittenAt: time.Now()}).Encode(4096)})
	o.CommitOffsets(group, commits)
}

func TestReplayThatOnlyGroupsWhichSkipItWouldReadIsRefused(t *testing.T) {
	o := newOffice(t, testbed.Fake(t), 1)
	o.commitWithNote(o.group)
	renamed := *o
	renamed.group = "old-name"
	o.Produce(renamed.letters(0, 2)...)

	o.run("replay", "--execute").expect(2, "old-name is not seen to read", "be skipped by "+o.group, "add --allow-unseen-group")
	o.run("replay", "--execute", "--for-group", "misspelt").expect(2, "misspelt is not seen to read")
	o.expectCount(2)
	o.run("replay", "--execute", "--for-group", o.group, "--offsets", "0").expect(0, "Replayed 1 of 1")
	o.run("replay", "--execute", "--allow-unseen-group").expect(0, "Replayed 1 of 1")
}

func TestForGroupDoesNotTakeAnotherGroupsRecordsUnasked(t *testing.T) {
	o := newOffice(t, testbed.Fake(t), 1)
	o.commitWithNote(o.group)
	o.commitWithNote("billing")
	o.Produce(o.letters(0, 2)...)

	o.run("replay", "--execute", "--for-group", "billing").expect(2, "2 dead letters failed in "+o.group+", which would skip them")
	o.run("replay", "--execute", "--for-group", "billing", "--group", o.group).expect(0, "Replayed 2 of 2")
}

func TestReplayForAStoppedGroupWarnsOfARename(t *testing.T) {
	o := newOffice(t, testbed.Fake(t), 1)
	o.Produce(testbed.Records(o.topic, 0, 1, time.Now())...)
	o.Produce(o.letters(0, 1)...)
	o.consume("new-name", func() error { return nil })
	o.awaitCaughtUp("new-name")
	o.run("replay").expect(0, o.group+" has no members.* If it was renamed")
}
