package monitor

import (
	"cmp"
	"log/slog"
	"sync"
	"time"
)

// job is a kind of work on the disk.
type job int

const (
	opening job = iota
	recording
	savingIncidents
	savingAlerts
	savingEvents
	savingMemories
	maintaining
	jobs
)

// health is how the disk is faring. Each job has its own verdict, so that a
// small write that fits on a full disk does not pass for a recovery.
type health struct {
	log *slog.Logger

	mu       sync.Mutex
	errors   [jobs]error
	speaking bool // false during the start, whose errors may be the caller's to report
	logged   bool
}

// watch runs work, and reports it as failing for as long as it hangs.
func (h *health) watch(job job, work func() error) error {
	reported := make(chan struct{})
	hung := time.AfterFunc(diskPatience, func() {
		defer close(reported)
		h.report(job, errSlowDisk)
	})
	err := work()
	if !hung.Stop() {
		<-reported
	}
	h.report(job, err)
	return err
}

func (h *health) report(job job, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.errors[job] = err
	h.logChange()
}

// announce ends the silence of the start.
func (h *health) announce() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.speaking = true
	h.logChange()
}

func (h *health) logChange() {
	err := cmp.Or(h.errors[:]...)
	if !h.speaking || h.logged == (err != nil) {
		return
	}
	if h.logged = err != nil; h.logged {
		h.log.Error("history is not being kept; measuring and alerting go on", "error", err)
	} else {
		h.log.Info("history is being kept again")
	}
}

func (h *health) problem() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := cmp.Or(h.errors[:]...); err != nil {
		return err.Error()
	}
	return ""
}
