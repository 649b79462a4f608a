package testbed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
)

// freeAddress returns a loopback address for a broker to bind later. The port
// lies below the range that the kernel gives to outgoing connections, so none
// of them can take it in the meantime. Holding its UDP twin until release
// keeps the other test binaries off it, also while a node is down.
func freeAddress(ctx context.Context) (address string, release func() error, err error) {
	var config net.ListenConfig
	for range 200 {
		address = fmt.Sprintf("127.0.0.1:%d", 20000+rand.IntN(12000))
		claim, err := config.ListenPacket(ctx, "udp", address)
		if err != nil {
			continue
		}
		if listener, err := config.Listen(ctx, "tcp", address); err == nil {
			return address, claim.Close, listener.Close()
		}
		_ = claim.Close()
	}
	return "", nil, errors.New("no free loopback port between 20000 and 32000")
}
