package collect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// searchClient sends one broker's searches by time on a connection of their own.
//
// A broker answers a connection's requests in order, and franz-go keeps a connection open when a
// search on it is abandoned. On the collector's client, one search that hangs would therefore hold up
// every later request to that broker. The only way to hang up is to close a whole client.
type searchClient struct {
	sweep  *sweep
	broker int32
	client *kgo.Client // nil until a search needs it
}

func (c *searchClient) ask(ctx context.Context, request kmsg.Request, timeout time.Duration) (*kmsg.ListOffsetsResponse, error) {
	if stall := c.sweep.stallOf(c.broker); stall != nil {
		return nil, stall
	}
	if c.client == nil {
		onlyThisBroker := kgo.SeedBrokers(c.sweep.addresses[c.broker])
		client, err := kgo.NewClient(append(slices.Clip(c.sweep.client.Opts()), onlyThisBroker)...)
		if err != nil {
			return nil, fmt.Errorf("broker %d: %w", c.broker, err)
		}
		c.client = client
	}
	response, err := requestWithin[*kmsg.ListOffsetsResponse](ctx, c.client.SeedBrokers()[0], c.broker, request, timeout)
	if _, stalled := errors.AsType[*stallError](err); stalled {
		c.close()
	}
	return response, err
}

func (c *searchClient) close() {
	if c.client != nil {
		c.client.Close()
		c.client = nil
	}
}
