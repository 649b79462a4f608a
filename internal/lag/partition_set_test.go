package lag_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/lag"
)

func TestPartitionRanges(t *testing.T) {
	for text, want := range map[string][]int32{
		"orders": {0, 1, 2, 3, 4}, "ord*": {0, 1, 2, 3, 4}, "order": nil,
		"orders/0": {0}, "orders/2-3": {2, 3}, "orders/3-": {3, 4}, "*/4": {4},
	} {
		parsed, err := lag.ParsePartitionRange(text)
		got := slices.DeleteFunc([]int32{0, 1, 2, 3, 4}, func(p int32) bool { return !lag.PartitionSet{parsed}.Has("orders", p) })
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "orders/", "orders/-1", "orders/3-2", "orders:2", "^orders$", "a, b", "orders ", "orders/99999999999"} {
		if _, err := lag.ParsePartitionRange(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParsePartitionRange(f *testing.F) {
	f.Add("orders/2-3", int32(2))
	f.Add("a*", int32(0))
	f.Fuzz(func(t *testing.T, text string, partition int32) {
		parsed, err := lag.ParsePartitionRange(text)
		if err != nil || partition < 0 {
			return
		}
		topic, _, narrowed := strings.Cut(text, "/")
		if has := (lag.PartitionSet{parsed}).Has(topic, partition); !has && !narrowed {
			t.Errorf("%q lacks its own partition %d", text, partition)
		}
	})
}
