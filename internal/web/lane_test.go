package web

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// applicant is a request that has asked a lane for a turn.
type applicant struct {
	turn         atomic.Pointer[turn]
	refused      atomic.Bool
	disconnected atomic.Bool
}

func apply(ctx context.Context, l *lane) *applicant {
	a := &applicant{}
	go func() {
		granted, err := l.enter(ctx, func() { a.disconnected.Store(true) })
		a.turn.Store(granted)
		a.refused.Store(err != nil)
	}()
	synctest.Wait()
	return a
}

func (a *applicant) wantState(t *testing.T, name, want string) {
	t.Helper()
	synctest.Wait()
	got := "waiting"
	switch {
	case a.disconnected.Load():
		got = "disconnected"
	case a.refused.Load():
		got = "refused"
	case a.turn.Load() != nil:
		got = "admitted"
	}
	if got != want {
		t.Fatalf("%s is %s, want %s", name, got, want)
	}
}

var oneAtATime = laneLimits{name: "tests", building: 1, waiting: 2, unsentMiB: 4}

func TestTheLatestRequestGoesFirstAndTheOldestIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLane(oneAtATime)
		building := apply(t.Context(), l)
		oldest := apply(t.Context(), l)
		middle := apply(t.Context(), l)
		latest := apply(t.Context(), l)
		oldest.wantState(t, "the request past the queue's length", "refused")

		building.turn.Load().end()
		latest.wantState(t, "the latest request", "admitted")
		middle.wantState(t, "the earlier request", "waiting")
		time.Sleep(longestWait)
		middle.wantState(t, "the earlier request", "refused")

		latest.turn.Load().end()
		apply(t.Context(), l).wantState(t, "a request to the empty lane", "admitted")
	})
}

func TestOnlyStalledClientsAreDisconnectedAndOnlyToMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLane(oneAtATime)
		slow := apply(t.Context(), l)
		slow.turn.Load().startSending(3 << 20)
		stalled := apply(t.Context(), l)
		stalled.turn.Load().startSending(2 << 20)
		time.Sleep(10 * longestStall)
		stalled.wantState(t, "a stalled client that is in no one's way", "admitted")

		slow.turn.Load().sent(chunkBytes)
		next := apply(t.Context(), l)
		time.Sleep(stallCheckInterval)
		stalled.wantState(t, "the stalled client", "disconnected")
		next.wantState(t, "the request that needed the room", "admitted")

		next.turn.Load().startSending(3 << 20)
		extra := apply(t.Context(), l)
		for range longestWait / time.Second {
			time.Sleep(time.Second)
			slow.turn.Load().sent(chunkBytes)
			next.turn.Load().sent(chunkBytes)
		}
		slow.wantState(t, "the slow reader", "admitted")
		extra.wantState(t, "a request with no room", "refused")
	})
}

func TestABusyLaneRefusesInOurWordsAndLeavesTheOthersAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const large = "/api/v1/history/series?group=a&partitions=2000"
		release := make(chan struct{})
		defer close(release)
		server := bounded(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.String() == large {
				<-release
			}
		}))
		call := func(method, path string) *httptest.ResponseRecorder {
			recorder := httptest.NewRecorder()
			server.ServeHTTP(recorder, httptest.NewRequest(method, path, nil))
			return recorder
		}
		go call(http.MethodGet, large)
		synctest.Wait()

		refusal := call(http.MethodGet, large)
		if refusal.Code != http.StatusServiceUnavailable || refusal.Header().Get("Retry-After") != "5" {
			t.Errorf("answered %d with %v", refusal.Code, refusal.Header())
		}
		reply{t: t, body: refusal.Body.String()}.says("busy with other requests for large series: try again")
		for _, path := range []string{"/", "/metrics", "/readyz", "/api/v1/groups", "/api/v1/history/series?group=a&points=721&partitions=200"} {
			if code := call(http.MethodGet, path).Code; code != http.StatusOK {
				t.Errorf("%s answered %d", path, code)
			}
		}
	})
}

func TestAnAnswerIsSentAsItWasWritten(t *testing.T) {
	var want []byte
	server := bounded(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for i, size := range []int{0, 1, chunkBytes - 1, chunkBytes, 0, 3*chunkBytes + 7} {
			part := bytes.Repeat([]byte{byte(i)}, size)
			want = append(want, part...)
			_, _ = w.Write(part)
		}
	}))
	recorder := httptest.NewRecorder()
	server.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/", nil))
	if !bytes.Equal(recorder.Body.Bytes(), want) || recorder.Result().ContentLength != int64(len(want)) {
		t.Errorf("sent %d bytes with the headers %v, want %d", recorder.Body.Len(), recorder.Header(), len(want))
	}
}
