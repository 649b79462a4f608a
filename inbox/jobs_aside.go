package inbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

const (
	listSetAside = `SELECT ` + jobColumns + ` FROM keepup_jobs WHERE consumer_group = $1 AND due_at = {never} ORDER BY seq LIMIT 100`
	retryJob     = `UPDATE keepup_jobs SET attempts = 0, due_at = {now} WHERE seq = $1 AND id = $2 AND due_at = {never}`
	countJobs    = `SELECT count(*), count(CASE WHEN due_at = {never} THEN 1 END), max({age created_at})
		FROM keepup_jobs WHERE consumer_group = $1`
)

// JobStatus is how far behind a group's workers are.
type JobStatus struct {
	// Pending counts the jobs that are due or being worked on, and SetAside those that have had all their attempts.
	Pending, SetAside int64
	// OldestAge is the age of the oldest job, set aside or not, and 0 only when there is none.
	OldestAge time.Duration
}

// JobStatus reads the table, so any process can ask, also when no worker runs.
func (in *Inbox[Tx]) JobStatus(ctx context.Context) (JobStatus, error) {
	var status JobStatus
	var all int64
	var oldestMillis *int64
	err := in.db.Pool.Query(ctx, sqlbox.Into(&all, &status.SetAside, &oldestMillis), in.db.Dialect.SQL(countJobs), in.config.Group)
	if err != nil {
		return JobStatus{}, failed("count jobs", in.db.Gate.Explain(err))
	}
	status.Pending = all - status.SetAside
	if oldestMillis != nil {
		status.OldestAge = time.Duration(max(*oldestMillis, 1)) * time.Millisecond
	}
	return status, nil
}

// SetAsideJobs lists the jobs that have had all their attempts: the oldest hundred, if there are more.
// Each stays until it is passed to RetryJob, or to FinishJob to discard it. Headers that are damaged are left out.
func (in *Inbox[Tx]) SetAsideJobs(ctx context.Context) ([]*Job, error) {
	var jobs []*Job
	err := in.db.Pool.Query(ctx, func(row sqlbox.Row) error {
		var headers []byte
		job, err := scanJob(row, &headers)
		job.Headers, _ = sqlbox.DecodeHeaders(headers) // the damage may be why the job is here, and must not hide the list
		jobs = append(jobs, job)
		return err
	}, in.db.Dialect.SQL(listSetAside), in.config.Group)
	if err != nil {
		return nil, failed("list the jobs that are set aside", err)
	}
	return jobs, nil
}

// ErrNotSetAside is wrapped by RetryJob when the job has been retried or finished since it was listed.
var ErrNotSetAside = errors.New("the job is not set aside: see SetAsideJobs")

// RetryJob makes a job that is set aside due now, with all its attempts again. Fix the cause first.
func (in *Inbox[Tx]) RetryJob(ctx context.Context, job *Job) error {
	if job == nil {
		return errors.New("inbox: the job is nil: pass one from SetAsideJobs")
	}
	changed, err := in.db.Pool.Exec(ctx, in.db.Dialect.SQL(retryJob), job.seq, job.ID)
	if err == nil && changed == 0 {
		return fmt.Errorf("inbox: retry job %s: %w", job.ID, ErrNotSetAside)
	}
	return failed("retry a job", err)
}
