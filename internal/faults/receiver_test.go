//go:build linux

package faults_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/keepup-kafka/keepup/internal/alert"
)

// receiver is a webhook that keeps what it is told.
type receiver struct {
	url string

	mu    sync.Mutex
	heard []alert.Alert
}

func startReceiver(t *testing.T) *receiver {
	r := &receiver{}
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var body struct{ Alert alert.Alert }
		if err := json.NewDecoder(request.Body).Decode(&body); err != nil { // its sender may have been killed
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.heard = append(r.heard, body.Alert)
	}))
	t.Cleanup(hook.Close)
	r.url = hook.URL
	return r
}

func (r *receiver) all() []alert.Alert {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.heard)
}

// open returns the incidents whose start it has heard, and not their end.
func (r *receiver) open() map[string]alert.Alert {
	open := map[string]alert.Alert{}
	for _, a := range r.all() {
		if open[a.ID] = a; a.State == alert.Resolved {
			delete(open, a.ID)
		}
	}
	return open
}
