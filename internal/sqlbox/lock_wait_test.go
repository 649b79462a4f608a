package sqlbox

import (
	"testing"
	"time"
)

func TestALockWaitGrowsAmongHandlersButNotBehindABackup(t *testing.T) {
	var waits lockWaits
	for i, try := range []struct {
		holders []string
		want    time.Duration
	}{
		{[]string{"backup", "a"}, briefLockWait},
		{[]string{"backup", "b"}, briefLockWait},
		{[]string{"backup", "c"}, briefLockWait},
		{[]string{"d", "e"}, 2 * briefLockWait},
		{[]string{"e", "f"}, briefLockWait},
		{[]string{"f", "g"}, 4 * briefLockWait},
	} {
		if got := waits.next(try.holders); got != try.want {
			t.Errorf("after try %d: got %v, want %v", i+1, got, try.want)
		}
	}
}
