// Package keepup is a Kafka consumer that keeps each key in order, runs more
// records at once than the topic has partitions, and loses none.
//
//	c, err := keepup.New(keepup.Config{
//		Brokers: brokers, Group: "shipping", Concurrency: 256,
//		Routes: []keepup.Route{{Topic: "orders", Handler: keepup.Each(keepup.JSON, ship)}},
//	})
//	err = c.Run(ctx)
//
// # Results
//
// A handler's result is the only acknowledgement:
//
//   - nil: the record is done.
//   - An error, a time-out or a panic: it is retried with backoff, then dead-lettered.
//   - [Permanent], or a decoder's error: it is dead-lettered at once.
//   - [Unavailable]: the route pauses, and no attempt is spent.
//   - [HandOff]: the record is copied to another topic, for work that takes long.
//
// When failures come in a run, a [Breaker] stops them from emptying the topic
// into the dead-letter topic.
//
// A [Transform] also returns records to write, which commit together with its
// offsets, exactly once. That covers nothing outside Kafka.
//
// # Guarantees
//
// At least once. A commit never passes an unfinished record, and a dead letter
// is finished only once the broker has it.
//
// Order. Within one ownership of a partition, a key's next record starts only
// when the one before has succeeded or been dead-lettered. Other keys carry on,
// and partitions take turns. After a crash a key may go back and repeat; it
// never skips ahead. A call can still finish beside the partition's new owner if
// it outlasts [Config.DrainTimeout] and ignores its context, or if its process is
// frozen or cut off past its session. So effects should be idempotent.
//
// Few repeats. Except in a Transform, work that finished out of order is saved
// in the commit's metadata. A clean shutdown or rebalance repeats nothing, provided
// that running calls end within [Config.DrainTimeout] and that the note fits; when it does
// not, only the latest records of a key repeat.
//
// Bounded memory. Whatever the backlog, the consumer holds what [Buffer] allows,
// as much again of fetches that waiting records keep alive, and one fetch per
// broker. A partition that holds its share is not fetched, and the member stays in its group.
package keepup
