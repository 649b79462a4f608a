package web

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
)

const chunkBytes = 64 << 10

// bounded builds each answer whole, in its lane, and only then sends it. A client that does not read
// then holds the answer's bytes and nothing else: no turn to build, no compressor, and no old view.
func bounded(next http.Handler) http.Handler {
	lanes := newLanes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := connectionOf(r)
		conn.setWorking(false)
		if err := readBody(w, r); err != nil {
			writeError(w, err)
			return
		}
		conn.setWorking(true)
		turn, err := lanes.of(r).enter(r.Context(), conn.disconnect)
		if err != nil {
			writeBusy(w, err)
			return
		}
		defer turn.end()

		built := &answer{header: w.Header()}
		next.ServeHTTP(built, r)
		turn.startSending(built.size)
		conn.setWorking(false)
		built.send(w, turn)
	})
}

// readBody takes in the whole body, so that a client which sends it slowly holds no turn.
func readBody(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refuse(http.StatusRequestEntityTooLarge, "the body is over %d KiB: shorten it", maxBodyBytes>>10)
	}
	if err != nil {
		return badRequest("the body was cut short (%v): send it again", err)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}

func writeBusy(w http.ResponseWriter, err error) {
	w.Header().Set("Retry-After", strconv.Itoa(int(longestWait.Seconds())))
	writeError(w, err)
}

// answer is a response in memory. Its body is in chunks, so that it grows without copying and is freed as it is sent.
type answer struct {
	header http.Header
	status int
	chunks [][]byte
	size   int
}

func (a *answer) Header() http.Header { return a.header }

func (a *answer) WriteHeader(status int) {
	if a.status == 0 {
		a.status = status
	}
}

func (a *answer) Write(data []byte) (int, error) {
	a.WriteHeader(http.StatusOK)
	for rest := data; len(rest) > 0; {
		if a.size == 0 {
			a.chunks = append(a.chunks, nil) // most answers are small, so the first chunk grows as needed
		} else if a.size%chunkBytes == 0 {
			a.chunks = append(a.chunks, make([]byte, 0, chunkBytes))
		}
		last := &a.chunks[len(a.chunks)-1]
		count := min(len(rest), chunkBytes-len(*last))
		*last = append(*last, rest[:count]...)
		a.size += count
		rest = rest[count:]
	}
	return len(data), nil
}

func (a *answer) send(w http.ResponseWriter, turn *turn) {
	if a.size > 0 {
		// The length lets a client tell an answer that was cut off from a whole one.
		w.Header().Set("Content-Length", strconv.Itoa(a.size))
	}
	if a.status != 0 {
		w.WriteHeader(a.status)
	}
	for i, chunk := range a.chunks {
		if _, err := w.Write(chunk); err != nil {
			return // the client has gone, or was disconnected
		}
		a.chunks[i] = nil
		turn.sent(len(chunk))
	}
}
