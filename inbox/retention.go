package inbox

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

const (
	pruneStep     = 1000
	pruneInterval = time.Minute

	// On PostgreSQL the rows are deleted by address, so that no plan can scan all of a group's ids.
	prunePostgres = `DELETE FROM keepup_inbox WHERE ctid = ANY (ARRAY (SELECT ctid FROM keepup_inbox
		WHERE claimed_at < {after $2} AND consumer_group = $1 ORDER BY claimed_at LIMIT $3 {skipLocked}))`
	pruneSQLite = `DELETE FROM keepup_inbox WHERE consumer_group = $1 AND id IN (SELECT id FROM keepup_inbox
		WHERE claimed_at < {after $2} AND consumer_group = $1 ORDER BY claimed_at LIMIT $3)`
)

var pruneStatements = map[*sqlbox.Dialect]string{sqlbox.Postgres: prunePostgres, sqlbox.SQLite: pruneSQLite}

// Prune deletes the group's ids that are older than Retention, and returns how many. It takes a
// thousand to a transaction, and rests as long as each took, so that handlers keep running.
func (in *Inbox[Tx]) Prune(ctx context.Context) (int64, error) {
	statement := in.db.Dialect.SQL(pruneStatements[in.db.Dialect])
	for total := int64(0); ; {
		began := time.Now()
		deleted, err := in.db.Pool.Exec(ctx, statement, in.config.Group, -in.config.Retention.Milliseconds(), pruneStep)
		if total += deleted; err != nil || deleted < pruneStep {
			return total, failed("prune", err)
		}
		if !sqlbox.Sleep(ctx, time.Since(began)) {
			return total, ctx.Err()
		}
	}
}

// KeepPruned calls Prune now and every minute until ctx ends, and logs its errors. Every replica may run it.
func (in *Inbox[Tx]) KeepPruned(ctx context.Context) {
	for again := true; again; again = sqlbox.Sleep(ctx, pruneInterval) {
		if _, err := in.Prune(ctx); err != nil && ctx.Err() == nil {
			in.config.Logger.Warn("cannot prune the inbox, so it grows until the next try", "group", in.config.Group, "error", err)
		}
	}
}

// CheckRetention returns an error if an id could be pruned while its record can still return: after
// its time in the topic, its time as a dead letter, and its time in the topic again once replayed.
// Each stay is retention.ms plus segment.ms, as Kafka deletes only whole segments.
//
// It needs DescribeConfigs on the route's topic and, unless the route blocks, on its dead-letter
// topic. That must exist, as it does once the consumer is ready.
func (in *Inbox[Tx]) CheckRetention(ctx context.Context, client *kgo.Client, route keepup.Route) error {
	topic := route.Topic
	stays := []string{topic}
	if route.OnFailure != keepup.Block {
		stays = append(stays, cmp.Or(route.DeadLetterTopic, topic+"-dlt"), topic)
	}
	var hours float64 // a Duration would overflow
	for _, name := range stays {
		millis, err := longestStay(ctx, client, name)
		if err != nil {
			return fmt.Errorf("inbox: read the retention of %q: %w", name, err)
		}
		if millis < 0 {
			return fmt.Errorf("inbox: %q keeps records for ever, so a pruned id can return: limit its retention, or do not prune", name)
		}
		hours += millis / float64(time.Hour/time.Millisecond)
	}
	if kept := in.config.Retention.Hours(); kept <= hours {
		return fmt.Errorf("inbox: ids are kept for %.1f hours, but a record of %q can return for %.1f, counting segment.ms: raise Retention", kept, topic, hours)
	}
	return nil
}

// longestStay is in milliseconds, and negative for a topic that deletes nothing by age.
func longestStay(ctx context.Context, client *kgo.Client, topic string) (float64, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return 0, err
	}
	configs := map[string]string{}
	for _, resource := range response.Resources {
		if err := kerr.ErrorForCode(resource.ErrorCode); err != nil {
			return 0, err
		}
		for _, config := range resource.Configs {
			if config.Value != nil {
				configs[config.Name] = *config.Value
			}
		}
	}
	if policy, known := configs["cleanup.policy"]; known && !strings.Contains(policy, "delete") {
		return -1, nil
	}
	retention, err := strconv.ParseFloat(configs["retention.ms"], 64)
	if err != nil || retention < 0 {
		return retention, err
	}
	segment, _ := strconv.ParseFloat(configs["segment.ms"], 64) // some hosted services have no segments
	return retention + segment, nil
}
