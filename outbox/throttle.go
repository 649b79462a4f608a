package outbox

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// throttles remembers which brokers have told the client to wait, as they do when it exceeds a quota.
// The client then holds back every request to that broker, so the broker's silence is no sign of a fault.
type throttles struct {
	mu    sync.Mutex
	until map[int32]time.Time
}

// OnBrokerThrottle is a hook of the client's.
func (t *throttles) OnBrokerThrottle(broker kgo.BrokerMetadata, wait time.Duration, _ bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if end := time.Now().Add(wait); end.After(t.until[broker.NodeID]) {
		t.until[broker.NodeID] = end
	}
}

// since reports whether a broker's throttle was running at any time after a moment.
func (t *throttles) since(broker int32, moment time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.until[broker].After(moment)
}
