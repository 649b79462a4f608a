package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

// fleet has groups of ten partitions, each on a topic of its own.
func fleet(groups int) *shop {
	cluster := monitor.ClusterView{Name: "production", Fresh: true}
	for i := range groups {
		name := fmt.Sprintf("fulfilment-service-%04d", i)
		var partitions []lag.Partition
		for n := range 10 {
			commit := int64(1_000_003 * (i + 1) * (n + 7))
			p := measured(name+"-events", int32(n), commit, commit+int64(i*n), float64((i*7919+n*104729)%100_000)/1000)
			p.Owner = &lag.Owner{MemberID: fmt.Sprintf("consumer-%d-78e7a105-d4dc-43a7-9f45-%012x", n, commit), ClientID: "consumer", Host: "10.2.183.15"}
			partitions = append(partitions, p)
		}
		g := group(name, diagnose.OK, partitions...)
		g.Report.Findings = []diagnose.Finding{finding(diagnose.IdleMembers, diagnose.Info)}
		cluster.Groups = append(cluster.Groups, g)
	}
	return &shop{view: &monitor.View{Clusters: []monitor.ClusterView{cluster}}}
}

// drain counts an answer and keeps none of it, so that only the server's allocations are measured.
type drain struct {
	http.ResponseWriter
	bytes int
}

func (d *drain) Write(p []byte) (int, error) {
	d.bytes += len(p)
	return len(p), nil
}

func fetch(server http.Handler, path string) int {
	request, answer := httptest.NewRequest(http.MethodGet, path, nil), &drain{ResponseWriter: httptest.NewRecorder()}
	request.Header.Set("Accept-Encoding", "gzip")
	server.ServeHTTP(answer, request)
	return answer.bytes
}

func BenchmarkAnswers(b *testing.B) {
	for _, c := range []struct {
		name, path string
		groups     int
		options    Options
	}{
		{"scrape/partitions=5000", "/metrics", 500, Options{}},
		{"scrape/partitions=5000/compat", "/metrics", 500, bothExporters},
		{"scrape/partitions=50000", "/metrics", 5000, Options{}},
		{"groups=2000", "/api/v1/groups", 2000, Options{}},
	} {
		b.Run(c.name, func(b *testing.B) {
			server, size := newHandler(fleet(c.groups), c.options), 0
			b.ReportAllocs()
			for b.Loop() {
				size = fetch(server, c.path)
			}
			b.ReportMetric(float64(size)/1000, "kB-gzipped")
		})
	}
}

func BenchmarkConcurrentScrapes(b *testing.B) {
	server := newHandler(fleet(500), Options{})
	b.ReportAllocs()
	b.SetParallelism(8)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			fetch(server, "/metrics")
		}
	})
}
