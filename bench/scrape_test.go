//go:build linux

package bench

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// scrapeDeadline is well over Prometheus's 10 s, so that a slow exporter gets a figure.
const scrapeDeadline = time.Minute

// scrape is one answer in Prometheus's text format.
type scrape struct {
	took      time.Duration // until the last byte, without decompressing
	sentBytes int
	text      string
}

// scrapeOnce asks for gzip, as Prometheus does.
func scrapeOnce(ctx context.Context, url string) (scrape, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeDeadline)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return scrape{}, err
	}
	request.Header.Set("Accept-Encoding", "gzip") // set by hand, it leaves the body as it was sent
	started := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return scrape{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return scrape{}, fmt.Errorf("%s answered %s", url, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	s := scrape{took: time.Since(started), sentBytes: len(body)}
	if err == nil && response.Header.Get("Content-Encoding") == "gzip" {
		body, err = gunzip(body)
	}
	if err != nil {
		return scrape{}, fmt.Errorf("read %s: %w", url, err)
	}
	s.text = string(body)
	return s, nil
}

func gunzip(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

func isSample(line string) bool { return strings.TrimSpace(line) != "" && line[0] != '#' }

func (s scrape) series() (count int) {
	for line := range strings.Lines(s.text) {
		if isSample(line) {
			count++
		}
	}
	return count
}

// covers keeps an empty answer from winning. Exporters name the label differently, so any label's value counts.
func (s scrape) covers(groups int) error {
	quoted := map[string]bool{}
	for line := range strings.Lines(s.text) {
		if isSample(line) {
			for part := range strings.SplitSeq(line, `"`) {
				quoted[part] = true
			}
		}
	}
	var missing []string
	for i := range groups {
		if !quoted[groupName(i)] {
			missing = append(missing, groupName(i))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("no series names %d of the %d groups, such as %s", len(missing), groups, missing[0])
	}
	return nil
}
