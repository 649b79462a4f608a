package wire

import (
	"math"
	"math/bits"
)

// Finished offsets are stored as the lengths of alternating runs, unfinished
// first, in Elias gamma code: a number of k bits follows k-1 zeros. That is
// about a bit an offset when they are scattered, and next to nothing when one
// record holds back millions.

// encodeRuns encodes as many ranges as fit, from the lowest up.
func encodeRuns(commit int64, done []Range, maxBytes int) []byte {
	var out []byte
	written := 0
	write := func(length int64) {
		for i := gammaBits(length) - 1; i >= 0; i-- {
			if written%8 == 0 {
				out = append(out, 0)
			}
			out[written/8] |= byte(length>>i&1) << (7 - written%8)
			written++
		}
	}
	for _, r := range done {
		gap, length := r.From-commit, r.To-r.From
		if gap <= 0 || length <= 0 || written+gammaBits(gap)+gammaBits(length) > maxBytes*8 {
			break
		}
		write(gap)
		write(length)
		commit = r.To
	}
	return out
}

func gammaBits(n int64) int { return 2*bits.Len64(uint64(n)) - 1 }

func decodeRuns(commit int64, data []byte) (done []Range, malformed bool) {
	at, total := 0, len(data)*8
	bit := func() int64 {
		at++
		return int64(data[(at-1)/8] >> (7 - (at-1)%8) & 1)
	}
	// read returns 0 at the zeros that pad the last byte, and -1 for a number that is cut off or too large.
	read := func() int64 {
		for zeros := 0; at < total; zeros++ {
			if bit() == 0 {
				continue
			}
			if zeros > 62 || at+zeros > total {
				return -1
			}
			n := int64(1)
			for range zeros {
				n = n<<1 | bit()
			}
			return n
		}
		return 0
	}
	for {
		gap := read()
		if gap == 0 {
			return done, false
		}
		length := read()
		if gap < 0 || length <= 0 || commit < 0 || gap > math.MaxInt64-commit || length > math.MaxInt64-commit-gap {
			return nil, true
		}
		done = append(done, Range{commit + gap, commit + gap + length})
		commit += gap + length
	}
}
