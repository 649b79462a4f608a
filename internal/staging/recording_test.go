package staging

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

const (
	recordingVersion = 1
	recordingSuffix  = ".jsonl.zst"
	sweepInterval    = 2 * time.Second
	// timeToDiagnose is how long after its onset a cause must be named.
	timeToDiagnose = time.Minute
)

// recording is one run: what was staged, and what the collector saw of it.
type recording struct {
	Version      int            `json:"version"`
	Scenario     string         `json:"scenario"`
	Seed         uint64         `json:"seed"`
	Parameters   map[string]any `json:"parameters"`
	LimitSeconds float64        `json:"limit_seconds"`

	// Causes has the root cause first. It is empty for a healthy run.
	Causes []diagnose.Cause `json:"causes"`
	// Harmless says that the cause needs no one's attention, so that its finding may be mere information.
	Harmless bool `json:"harmless,omitempty"`
	// Culprits are the partitions at fault, for the causes that spare the others.
	Culprits map[diagnose.Cause][]diagnose.Partition `json:"culprits,omitempty"`
	HotKey   string                                  `json:"hot_key,omitempty"`

	// Onset is the first sweep for a fault that was there all along.
	Onset time.Time `json:"onset"`
	// Deadline is timeToDiagnose after the onset: sooner for a cause that has
	// passed by then, later for one that has not yet come round twice.
	Deadline time.Time `json:"deadline"`
	Sweeps   []sweep   `json:"sweeps"`
}

type sweep struct {
	Time  time.Time  `json:"time"`
	Group *lag.Group `json:"group"`
}

func (r *recording) name() string         { return fmt.Sprint(r.Scenario, "/", r.Seed) }
func (r *recording) healthy() bool        { return len(r.Causes) == 0 }
func (r *recording) limit() time.Duration { return seconds(r.LimitSeconds) }

// between returns the sweeps from one time up to another.
func (r *recording) between(from, to time.Time) (sweeps []sweep) {
	for _, s := range r.Sweeps {
		if !s.Time.Before(from) && !s.Time.After(to) {
			sweeps = append(sweeps, s)
		}
	}
	return sweeps
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func save(t *testing.T, dir string, seed uint64, recordings []*recording) {
	var file bytes.Buffer
	compressor, err := zstd.NewWriter(&file, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	check(t, err)
	for _, r := range recordings {
		check(t, json.NewEncoder(compressor).Encode(r))
	}
	check(t, compressor.Close())
	check(t, os.MkdirAll(dir, 0o750))
	check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("seed-", seed, recordingSuffix)), file.Bytes(), 0o644))
}

// load reads the recordings in a folder of testdata, which may be a pattern.
func load(t *testing.T, set string) (recordings []*recording) {
	paths, err := filepath.Glob(filepath.Join("testdata", set, "*"+recordingSuffix))
	check(t, err)
	for _, path := range paths {
		compressed, err := os.ReadFile(path)
		check(t, err)
		lines, err := zstd.DecodeTo(nil, compressed)
		check(t, err)
		for line := range bytes.Lines(lines) {
			r := &recording{}
			if err := json.Unmarshal(line, r); err != nil || r.Version != recordingVersion {
				t.Fatalf("%s: want a recording of version %d, got version %d: %v", path, recordingVersion, r.Version, err)
			}
			recordings = append(recordings, r)
		}
	}
	return recordings
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
