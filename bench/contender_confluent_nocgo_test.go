//go:build linux && !cgo

package bench

import (
	"context"
	"errors"
)

func consumeWithConfluent(context.Context, job, func([]byte)) error {
	return errors.New("it needs cgo: install a C compiler, or leave it out with " + onlyVariable)
}
