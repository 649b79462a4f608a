package connect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// headStart is how long an address has to itself. A healthy cluster nearby is thus asked only once.
	headStart = 200 * time.Millisecond

	maxListed = 3 // addresses for each cause of failure
)

// firstToAnswer tries the addresses in turn, starting the next when one fails
// or is slow, and returns the index of the first to succeed. Every try has ended by then.
func firstToAnswer(ctx context.Context, addresses []string, try func(ctx context.Context, i int) error) (int, error) {
	var tries sync.WaitGroup
	defer tries.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// However long the list, its last address starts early enough to have a fair chance.
	stagger := min(headStart, openTimeout/2/time.Duration(len(addresses)))
	errs, ended := make([]error, len(addresses)), make(chan int, len(addresses))
	for started, failed := 0, 0; failed < len(addresses); {
		var slow <-chan time.Time
		if i := started; i < len(addresses) {
			tries.Go(func() {
				errs[i] = try(ctx, i)
				ended <- i
			})
			started++
			slow = time.After(stagger)
		}
		select {
		case i := <-ended:
			if errs[i] == nil {
				return i, nil
			}
			failed++
		case <-slow:
		}
	}
	return -1, summarize(addresses, errs)
}

// summarize gives one line to each cause, with the addresses that share it.
func summarize(addresses []string, errs []error) error {
	var causes []string
	sharing := map[string][]string{}
	for i, err := range errs {
		cause := err.Error()
		if !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
		sharing[cause] = append(sharing[cause], addresses[i])
	}
	var lines []string
	for _, cause := range causes {
		listed := strings.Join(sharing[cause][:min(maxListed, len(sharing[cause]))], ", ")
		if more := len(sharing[cause]) - maxListed; more > 0 {
			listed += fmt.Sprintf(" and %d more", more)
		}
		lines = append(lines, listed+": "+cause)
	}
	return errors.New(strings.Join(lines, "\n"))
}
