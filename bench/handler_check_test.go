//go:build linux

package bench

import "testing"

// Every figure leans on this: a contender cannot finish by skipping or repeating records.
func TestHandlerAcceptsOnlyEveryRecordOnceInOrder(t *testing.T) {
	for name, test := range map[string]struct {
		sequences []uint32
		want      string
	}{
		"complete":   {[]uint32{0, 1, 2}, "finished"},
		"incomplete": {[]uint32{0, 1}, "waiting"},
		"skipped":    {[]uint32{0, 2}, "refused"},
		"repeated":   {[]uint32{0, 0, 1, 2}, "refused"},
		"swapped":    {[]uint32{1, 0, 2}, "refused"},
	} {
		h, value := newHandler(job{backlog: backlog{Keys: 1}}), make([]byte, payloadSize)
		for _, sequence := range test.sequences {
			payload{key: 7, sequence: sequence, ofKey: 3}.put(value)
			h.handle(value)
		}
		got := "waiting"
		if len(h.done) > 0 {
			got = "finished"
			if <-h.done != nil {
				got = "refused"
			}
		}
		if got != test.want {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}
