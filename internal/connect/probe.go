package connect

import (
	"context"
	"crypto/tls"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A probe asks a listener that has already failed what it wants. It sends no credentials.

func (c *Config) probeTLS(ctx context.Context, address string) bool {
	greeted := false
	dialer := tls.Dialer{NetDialer: &c.dialer, Config: &tls.Config{
		InsecureSkipVerify: true, // nothing is sent over this connection
		VerifyConnection: func(tls.ConnectionState) error {
			greeted = true
			return nil
		},
	}}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	return greeted || isTLSAlert(err)
}

// probeMechanisms lists the SASL mechanisms on offer, which a broker reveals when asked for one that it lacks.
func (c *Config) probeMechanisms(ctx context.Context, address string) string {
	request := kmsg.NewPtrSASLHandshakeRequest()
	request.Mechanism = "KEEPUP-PROBE"
	response, ok := c.probe(ctx, address, request).(*kmsg.SASLHandshakeResponse)
	if !ok {
		return ""
	}
	return strings.Join(slices.Sorted(slices.Values(response.SupportedMechanisms)), ", ")
}

// probeController recognises a KRaft controller by its knowing nothing of groups.
func (c *Config) probeController(ctx context.Context, address string) bool {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "keepup", "probe"
	response, ok := c.probe(ctx, address, request).(*kmsg.ApiVersionsResponse)
	return ok && response.ErrorCode == 0 && !slices.ContainsFunc(response.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool {
		return api.ApiKey == kmsg.OffsetFetch.Int16()
	})
}

func (c *Config) probeAnonymous(ctx context.Context, address string) bool {
	return c.probe(ctx, address, noTopics()) != nil
}

// probe returns the response to a request made without SASL, or nil.
func (c *Config) probe(ctx context.Context, address string, request kmsg.Request) kmsg.Response {
	client, err := kgo.NewClient((&dialer{config: c}).options(address)...)
	if err != nil {
		return nil
	}
	defer client.Close()
	response, err := client.SeedBrokers()[0].Request(ctx, request)
	if err != nil {
		return nil
	}
	return response
}
