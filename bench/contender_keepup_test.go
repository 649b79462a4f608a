//go:build linux

package bench

import (
	"context"

	"github.com/keepup-kafka/keepup"
)

// consumeWithKeepup runs on the defaults: ordered by key, with a time-out on every call.
func consumeWithKeepup(ctx context.Context, j job, handle func([]byte)) error {
	consumer, err := keepup.New(keepup.Config{
		Brokers: j.Brokers, Group: j.Group, Concurrency: j.Concurrency,
		Routes: []keepup.Route{{Topic: j.Topic, Handler: keepup.Each(keepup.Raw, func(_ context.Context, m keepup.Message[[]byte]) error {
			handle(m.Data)
			return nil
		})}},
	})
	if err != nil {
		return err
	}
	return consumer.Run(ctx)
}
