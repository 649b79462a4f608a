package keepup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A shutdown's limits count from the end of DrainTimeout, so time that the drain does not use goes to the steps after it.
// With the default DrainTimeout it ends within 27 s, and Kubernetes kills a pod after 30 s.
const (
	commitGrace   = 5 * time.Second
	shutdownGrace = 7 * time.Second

	leaveTimeout = 2 * time.Second
	// exitGrace is how long Run waits for calls whose contexts it has cancelled.
	exitGrace = time.Second
)

var errNoTimeToCommit = errors.New("the shutdown ran out of time for its last commit")

// handOverAll drains and commits every partition. No commit is in progress once it returns, and none begins.
func (c *Consumer) handOverAll(endCommits context.CancelCauseFunc) {
	late := time.AfterFunc(c.config.DrainTimeout+commitGrace, func() { endCommits(errNoTimeToCommit) })
	defer late.Stop()
	c.mu.Lock()
	c.phase = stopping
	c.stopPool()
	all := slices.Clone(c.partitions)
	c.mu.Unlock()
	c.handOver(all)

	endCommits(nil)
	for _, m := range c.committers {
		m.turn <- struct{}{}
	}
}

// leave hands the partitions on now, and not when the session times out.
func (c *Consumer) leave(deadline time.Time) {
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group = c.config.Group
	request.MemberID, _ = c.client.GroupMetadata()
	request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: request.MemberID}}

	eachTry := min(leaveTimeout, time.Until(deadline)/2)
	patient, cancel := context.WithTimeout(c.values, eachTry)
	defer cancel()
	err := c.client.LeaveGroupContext(patient)
	// The client waits for a pending join, which waits for the group's slowest member.
	if err != nil && c.config.InstanceID == "" && request.MemberID != "" {
		direct, cancel := context.WithTimeout(c.values, eachTry)
		defer cancel()
		_, err = request.RequestWith(direct, c.client)
	}
	if err != nil {
		c.reportError(ErrorEvent{Err: fmt.Errorf("leave the group: %w", err)})
	}
}

func (c *Consumer) awaitWorkers(deadline time.Time) {
	exited := make(chan struct{})
	go func() {
		c.pool.exited.Wait()
		close(exited)
	}()
	select {
	case <-exited:
	case <-time.After(min(exitGrace, time.Until(deadline))):
	}
}
