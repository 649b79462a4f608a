package wire_test

import (
	"testing"

	"github.com/keepup-kafka/keepup/internal/wire"
)

func FuzzAHandOffIsReadOnlyAsItIsWritten(f *testing.F) {
	f.Add("slow", wire.HandOffHeader("slow", wire.Origin{Partition: 3, Offset: 81220}).Value)
	f.Add("slow", []byte("slow/00/+1/-0"))
	f.Fuzz(func(t *testing.T, topic string, value []byte) {
		origin, ok := wire.ReadHandOff(topic, []wire.Header{{Key: wire.HandOffKey, Value: value}})
		if written := wire.HandOffHeader(topic, origin).Value; ok && string(written) != string(value) {
			t.Errorf("%q on %q was read as %q", value, topic, written)
		}
	})
}
