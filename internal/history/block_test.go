package history

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func sampleBlock() []byte {
	var e encoder
	for i, lags := range [][]float64{{1, 2}, {3, -1}, {-1, 4, 5}, {}} {
		at := tick(i).UnixMilli()
		e.add(newPoint(span{first: at, last: at, interval: every.Milliseconds(), sweeps: 1}, report("g", lags...)))
	}
	return e.data
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	block := seal(sampleBlock())
	for bit := range 8 * len(block) {
		flipped := slices.Clone(block)
		flipped[bit/8] ^= 1 << (bit % 8)
		if decode(flipped, func(*point) { t.Fatalf("bit %d: a point was read", bit) }) == nil {
			t.Fatalf("bit %d: no error", bit)
		}
	}
}

// The input is sealed here, so that the fuzzer gets past the checksum.
func FuzzBlock(f *testing.F) {
	f.Add(sampleBlock())
	f.Add(unseal(widen(seal(sampleBlock()), minute)).data)
	points := func(block []byte) (all []point, err error) {
		err = decode(block, func(p *point) { all = append(all, point{p.span, p.partitions, slices.Clone(p.stats)}) })
		return all, err
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		block := seal(slices.Clone(data))
		widen(block, minute)
		first, err := points(block)
		if err != nil {
			return
		}
		var e encoder
		for _, p := range first {
			e.add(&p)
		}
		if diff := cmp.Diff(first, must(points(seal(e.data))), cmp.AllowUnexported(point{}, span{}, stat{})); diff != "" {
			t.Fatal(diff)
		}
	})
}

func FuzzLags(f *testing.F) {
	f.Add(unseal(encodeLags([]sample{{group: 1, lag: stat{1500, 1}, whole: true}, {group: 900}})).data)
	f.Fuzz(func(t *testing.T, data []byte) {
		groups := 0
		decodeLags(seal(slices.Clone(data)), func(int64, spark) { groups++ })
		if groups > len(data)/2 {
			t.Fatalf("%d groups from %d bytes", groups, len(data))
		}
	})
}
