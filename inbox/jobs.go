package inbox

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

const (
	addJobs    = `INSERT INTO keepup_jobs (consumer_group, id, topic, key, value, headers)`
	jobColumns = `seq, id, topic, key, key IS NULL, value, value IS NULL, headers, attempts`
	// A job that has had its attempts is set aside by being due never, which every build's workers respect.
	takeJob = `UPDATE keepup_jobs SET
			attempts = CASE WHEN attempts < $3 THEN attempts + 1 ELSE attempts END,
			due_at = CASE WHEN attempts < $3 THEN {after $2} ELSE {never} END
		WHERE seq = (SELECT seq FROM keepup_jobs WHERE consumer_group = $1 AND due_at <= {now} ORDER BY due_at, seq LIMIT 1 {skipLocked})
		RETURNING ` + jobColumns + `, due_at = {never}`
	finishJob = `DELETE FROM keepup_jobs WHERE seq = $1 AND id = $2`
)

// Job is a record that JobHandler stored.
type Job struct {
	ID         string // the record's DefaultID
	Topic      string
	Key, Value []byte // nil where the record's was null
	Headers    []kgo.RecordHeader
	Attempt    int // 1 the first time that it is taken

	seq int64
}

// JobHandler is a route's handler for work too long to hold up a partition. It stores each record
// once as a row of keepup_jobs, which acknowledges it. Workers then call TakeJob and FinishJob.
func (in *Inbox[Tx]) JobHandler() keepup.Handler {
	return keepup.Batch(keepup.Raw, Batch(in, DefaultID, func(ctx context.Context, tx Tx, batch []keepup.Message[[]byte]) error {
		rows := make([][]any, len(batch))
		for i, m := range batch {
			rows[i] = []any{
				in.config.Group, storable(sqlbox.Identify(m)), m.Topic,
				sqlbox.Blob(m.Key), sqlbox.Blob(m.Data), sqlbox.Blob(sqlbox.EncodeHeaders(m.Headers)),
			}
		}
		return failed("store jobs", in.db.Dialect.Insert(ctx, in.db.In(tx), addJobs, rows))
	}))
}

// TakeJob returns the job that has been due longest, or nil if none is, and hides it from other
// workers for the lease. Unless it is finished by then it is due again. Jobs keep no order by key.
//
// A job that comes due after Config.MaxJobAttempts is logged and set aside; see SetAsideJobs.
func (in *Inbox[Tx]) TakeJob(ctx context.Context, lease time.Duration) (*Job, error) {
	if lease < time.Millisecond {
		return nil, fmt.Errorf("inbox: the lease is %v: give the longest that a job may take", lease)
	}
	for {
		var job *Job
		var headers []byte
		var setAside bool
		err := in.db.Pool.Query(ctx, func(row sqlbox.Row) (err error) {
			job, err = scanJob(row, &headers, &setAside)
			return err
		}, in.db.Dialect.SQL(takeJob), in.config.Group, lease.Milliseconds(), min(in.config.MaxJobAttempts, math.MaxInt32))
		if err != nil || job == nil {
			return nil, failed("take a job", err)
		}
		if setAside {
			in.config.Logger.Error("a job was never finished and is set aside; SetAsideJobs lists them all",
				"group", in.config.Group, "id", job.ID, "topic", job.Topic, "attempts", job.Attempt)
			continue
		}
		if job.Headers, err = sqlbox.DecodeHeaders(headers); err != nil {
			return nil, fmt.Errorf("inbox: job %s: %w", job.ID, err)
		}
		return job, nil
	}
}

// scanJob reads jobColumns and then any further columns. It leaves the headers for the caller to decode.
func scanJob(row sqlbox.Row, headers *[]byte, further ...any) (*Job, error) {
	job := new(Job)
	var nullKey, nullValue bool
	columns := []any{&job.seq, &job.ID, &job.Topic, &job.Key, &nullKey, &job.Value, &nullValue, headers, &job.Attempt}
	err := row.Scan(append(columns, further...)...)
	job.Key = sqlbox.Scanned(job.Key, nullKey)
	job.Value = sqlbox.Scanned(job.Value, nullValue)
	return job, err
}

// FinishJob deletes a job in your transaction. It reports false if another worker has finished it,
// as one may after the lease. Store the job's result in the same transaction only on true.
func (in *Inbox[Tx]) FinishJob(ctx context.Context, tx Tx, job *Job) (bool, error) {
	if job == nil {
		return false, errors.New("inbox: the job is nil: TakeJob returns nil when none is due")
	}
	if err := sqlbox.InTime(ctx, "inbox: finish a job"); err != nil {
		return false, err
	}
	deleted, err := in.db.In(tx).Exec(ctx, in.db.Dialect.SQL(finishJob), job.seq, job.ID)
	return deleted == 1, failed("finish a job", err)
}
