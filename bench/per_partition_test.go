//go:build linux

package bench

// perPartition starts a goroutine for each partition, and returns the function
// that queues a message for one. The queues hold the whole backlog, so that a
// busy partition never holds up the poll loop and with it the others.
func perPartition[M any](j job, process func(M)) func(partition int, message M) {
	var queues [topicPartitions]chan M
	for i := range queues {
		queues[i] = make(chan M, j.Records)
		go func() {
			for message := range queues[i] {
				process(message)
			}
		}()
	}
	return func(partition int, message M) { queues[partition] <- message }
}
