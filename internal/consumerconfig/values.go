package consumerconfig

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// check refuses what the consumer itself would, without quoting it: a stray line break can put a secret there.
func (c *Config) check() error {
	for _, name := range names {
		s, given := c.Settings[name]
		if !given || s.Doubt != "" {
			continue
		}
		wants := ""
		switch name {
		case AutoCommit, AutoStore:
			if _, ok := s.Bool(); !ok {
				wants = "true or false"
			}
		case PollRecords, PollInterval:
			if _, ok := s.Number(); !ok {
				wants = "a whole number above zero"
			}
		case Protocol:
			if !strings.EqualFold(s.Value, "classic") && !strings.EqualFold(s.Value, "consumer") && !strings.EqualFold(s.Value, "streams") {
				wants = "classic or consumer"
			}
		}
		if wants != "" {
			return fmt.Errorf("%.100s must be %s, with no quotes or comment after it", s.Key, wants)
		}
	}
	return nil
}

// Bool takes the spellings of every client.
func (s Setting) Bool() (value, ok bool) {
	switch strings.ToLower(s.Value) {
	case "true", "t", "1", "yes", "on":
		return true, true
	case "false", "f", "0", "no", "off":
		return false, true
	default:
		return false, false
	}
}

// Number gives Spring's max-poll-interval, which may have a unit, in milliseconds.
func (s Setting) Number() (value int64, ok bool) {
	value, err := strconv.ParseInt(s.Value, 10, 32)
	if err != nil && strings.HasSuffix(relaxed(s.Key), ".maxpollinterval") {
		var interval time.Duration
		interval, err = time.ParseDuration(strings.TrimPrefix(strings.ToLower(s.Value), "pt"))
		value = interval.Milliseconds()
	}
	return value, err == nil && value > 0
}
