package effects_test

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func jobContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"a job that always fails is set aside until it is retried": func(w *world[Tx]) {
			ctx, kafka := w.t.Context(), testbed.Kafka(w.t)
			topic := kafka.Topic(1)
			log := &logWatch{phrase: "is set aside"}
			in := must(inbox.New(w.inboxDB, inbox.Config{Group: "g", Logger: log.logger()}))
			kafka.Produce(&kgo.Record{Topic: topic, Value: []byte("poison")})
			w.consume(kafka, topic, 1, in.JobHandler())
			for attempt := 1; attempt <= 10; attempt++ {
				equal(w.t, "attempt", must(in.TakeJob(ctx, time.Hour)).Attempt, attempt)
				w.exec("UPDATE keepup_jobs SET due_at = {after -1000}") // its lease has run out
			}
			kafka.Produce(&kgo.Record{Topic: topic, Value: []byte("good")})
			w.consume(kafka, topic, 2, in.JobHandler())

			equal(w.t, "the next job", string(must(in.TakeJob(ctx, time.Hour)).Value), "good")
			check(w.t, log.check())
			equal(w.t, "jobs that an older build takes", w.countRows(version1TakeJob, "g", 1), 0)
			status := must(in.JobStatus(ctx))
			equal(w.t, "pending, set aside, aged", []any{status.Pending, status.SetAside, status.OldestAge > 0}, []any{int64(1), int64(1), true})
			equal(w.t, "another group's status", must(w.in.JobStatus(ctx)), inbox.JobStatus{})
			listed := must(in.SetAsideJobs(ctx))
			equal(w.t, "listed", []any{len(listed), string(listed[0].Value), listed[0].Attempt}, []any{1, "poison", 10})

			check(w.t, in.RetryJob(ctx, listed[0]))
			equal(w.t, "a second retry", errors.Is(in.RetryJob(ctx, listed[0]), inbox.ErrNotSetAside), true)
			again := must(in.TakeJob(ctx, time.Hour))
			equal(w.t, "retried", []any{string(again.Value), again.Attempt}, []any{"poison", 1})
		},
	}
}
