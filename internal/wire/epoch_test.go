package wire_test

import (
	"testing"

	"github.com/keepup-kafka/keepup/internal/wire"
)

func TestEpochFixture(t *testing.T) {
	stored := storedHeaders(t, "origin-epoch-v1.txt", []wire.Header{wire.EpochHeader(origin, 7)})
	if epoch, known := wire.ReadEpoch(origin, stored); epoch != 7 || !known {
		t.Errorf("got %d, %v", epoch, known)
	}
	if _, known := wire.ReadEpoch(wire.Origin{Partition: 4, Offset: 81220}, stored); known {
		t.Error("the header counted for another origin")
	}
}

func FuzzReadEpoch(f *testing.F) {
	for _, suffix := range []string{"/0", "/-1", "/07", "/", "", "/4294967296"} {
		f.Add(origin.String() + suffix)
	}
	f.Fuzz(func(t *testing.T, value string) {
		epoch, known := wire.ReadEpoch(origin, []wire.Header{{Key: wire.EpochKey, Value: []byte(value)}})
		if known && (epoch < 0 || string(wire.EpochHeader(origin, epoch).Value) != value) {
			t.Errorf("%q was read as %d", value, epoch)
		}
	})
}
