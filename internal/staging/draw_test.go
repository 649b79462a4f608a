package staging

import (
	"fmt"
	"math"
	"slices"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// What a run draws from its seed. Each named draw is kept in the recording.

func (r *run) note(name string, value any) { r.recording.Parameters[name] = value }

func (r *run) draw(name string, low, high float64) float64 {
	value := math.Round((low+r.random.Float64()*(high-low))*100) / 100
	r.note(name, value)
	return value
}

// count includes high.
func (r *run) count(low, high int) int { return low + r.random.IntN(high-low+1) }

func pick[T any](r *run, name string, options ...T) T {
	value := options[r.random.IntN(len(options))]
	r.note(name, value)
	return value
}

// useClients takes them in turn, so that a few seeds in a row cover all.
func (r *run) useClients(clients ...string) {
	r.client = clients[(r.recording.Seed+r.turn)%uint64(len(clients))]
}

func (r *run) useProtocols(protocols ...string) { r.protocol = pick(r, "protocol", protocols...) }

func (r *run) useLimits(limits ...float64) {
	r.recording.LimitSeconds = limits[r.random.IntN(len(limits))]
}

// drawService draws a healthy service, which a scenario may then alter.
func (r *run) drawService() {
	r.useClients(java, librdkafka, franzGo)
	r.useProtocols(eager, cooperative, kip848)
	r.useLimits(30, 120, 300)
	r.commitInterval = pick(r, "commit_seconds", 1.0, 2, 3, 5, 5)
	r.shapeWithMembers(r.count(2, 4))
}

// shapeWithMembers gives each member two or three partitions, and at times leaves one over.
func (r *run) shapeWithMembers(members int) { r.shape(members, members*r.count(2, 3)+r.count(0, 2)/2) }

// shape sets the size of the group and of each topic, and draws the input and a handler that keeps up with it.
func (r *run) shape(members int, partitions ...int) {
	r.size, r.partitions, r.topics, r.traffic.streams = members, partitions, nil, nil
	rate := r.draw("partition_rate", 3, 12)
	for i, count := range partitions {
		topic := fmt.Sprint(r.group, "-", i)
		r.topics = append(r.topics, topic)
		for number := range int32(count) {
			r.traffic.streams = append(r.traffic.streams,
				&stream{Partition: diagnose.Partition{Topic: topic, Number: number}, rate: rate * (0.8 + 0.4*r.random.Float64())})
		}
	}
	r.keepBusy(0.3, 0.6)
}

// keepBusy sizes the handler so that the busiest member works at most this share of the time.
func (r *run) keepBusy(low, high float64) {
	rates := r.sortedRates()
	most := (len(rates) + r.size - 1) / r.size
	r.cost = r.draw("busy", low, high) / sum(rates[len(rates)-most:])
}

// overloadingCost returns a cost at which even the least busy member has this many times what it can do.
func (r *run) overloadingCost(low, high float64) float64 {
	rates := r.sortedRates()
	return r.draw("overload", low, high) / sum(rates[:max(1, len(rates)/r.size)])
}

func (r *run) sortedRates() (rates []float64) {
	for _, s := range r.traffic.streams {
		rates = append(rates, s.rate+s.hotRate)
	}
	slices.Sort(rates)
	return rates
}

// drawBuffers scales polls and fetches to the handler. A consumer with a backlog works through one
// partition's fetch while its others wait: 1 to 10 s for the usual megabyte of records at 1 to 10 ms each.
func (r *run) drawBuffers() {
	if r.batchRecords == 0 {
		r.batchRecords = max(5, int(r.draw("batch_seconds", 0.5, 3)/r.cost))
		r.fetchRecords = max(2*producerBatchBytes/recordBytes, int(r.draw("fetch_seconds", 1, 10)/r.cost))
	}
}

func (r *run) anyStream() *stream { return r.traffic.streams[r.random.IntN(len(r.traffic.streams))] }

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}
