package checklist

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/keepup-kafka/keepup/internal/keys"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

const day = 24 * 60 * 60

// worstIn returns a topic's worst known lag, whether it has one that is not known, and the offsets that it has lost.
func (e *Evidence) worstIn(topic string) (seconds float64, unknown bool, lost int64) {
	for _, p := range e.partitions() {
		if p.Topic != topic {
			continue
		}
		if unknown = unknown || p.LagSeconds == nil || p.LowerBound; p.LagSeconds != nil && !p.MaybeMarker {
			seconds = max(seconds, *p.LagSeconds)
		}
		if p.LostOffsets != nil {
			lost += *p.LostOffsets
		}
	}
	return seconds, unknown, lost
}

func (e *Evidence) keySkew(t *Topic) Line {
	look := "keepup keys --suggest " + show.Operand(t.Name)
	if t.Keys == nil {
		return say(CannotTell, "It could not be sampled: %v.", t.KeysErr).fix("Run %s", look)
	}
	r := t.Keys
	if r.SplitKeys == 0 {
		return e.balance(t, look)
	}
	split := say(Warn, "%s", r.Warnings[0]).fix("Give every producer the same partitioner and count of partitions: keepup keys %s", show.Operand(t.Name))
	return graver(split, e.balance(t, look))
}

func (e *Evidence) balance(t *Topic, look string) Line {
	r := t.Keys
	switch {
	case r.Verdict == keys.Unknown:
		return say(CannotTell, "%s", r.Summary).fix("Run %s", look)
	case r.Verdict == keys.TooLittleTraffic:
		return say(CannotTell, "%s", r.Summary).fix("Check again under real traffic.")
	case r.Verdict == keys.Even && r.Sample.Sparse() && t.has("compact"):
		return say(CannotTell, "Compaction has removed most of the records, and with them the sign of a heavy key.").fix("Check again under real traffic.")
	case r.Verdict == keys.Even:
		return say(Pass, "%s", r.Summary)
	}
	line := say(Warn, "%s", r.Summary).fix("Choose a key that spreads better: %s", look)
	busiest := slices.MaxFunc(r.Partitions, func(a, b keys.Partition) int { return int(*a.Records - *b.Records) })
	if slices.ContainsFunc(e.partitions(), func(p lag.Partition) bool {
		return p.Topic == t.Name && p.Partition == busiest.Partition && p.LagSeconds != nil && *p.LagSeconds > e.Limit.Seconds()
	}) {
		line.Status, line.Evidence = Fail, line.Evidence+" That partition is over the limit."
	}
	return line
}

func (s Settings) has(policy string) bool {
	return strings.Contains(s.Configs["cleanup.policy"], policy)
}

// bound returns one of the two settings that delete records, which is infinite when it is off.
func (s Settings) bound(name string) float64 {
	const forEver = 100 * 365 * day * 1000 // where a number of milliseconds starts to mean that, as Long.MAX_VALUE does
	value, err := strconv.ParseFloat(s.Configs[name], 64)
	if err != nil || value < 0 || !s.has("delete") || name == "retention.ms" && value > forEver {
		return math.Inf(1)
	}
	return value
}

func (s Settings) keepsSeconds() float64 { return s.bound("retention.ms") / 1000 }

// isKnown is false too for a hosted service that leaves the settings out.
func (s Settings) isKnown() bool {
	return s.Err == nil && s.Configs["cleanup.policy"] != "" && s.Configs["retention.ms"] != ""
}

func (s Settings) unknown() Line {
	if s.Err == nil {
		return say(CannotTell, "The brokers do not give the retention of %s.", s.Name).fix("Look it up with your provider.")
	}
	return say(CannotTell, "The retention of %s is not known: %v.", s.Name, s.Err).fix("Run keepup access.")
}

func keeping(seconds float64) string {
	if math.IsInf(seconds, 1) {
		return "for ever"
	}
	return "for " + show.Seconds(seconds)
}

func retentionSetting(seconds float64) string {
	if math.IsInf(seconds, 1) {
		return "retention.ms=-1"
	}
	return "retention.ms=" + strconv.FormatInt(int64(math.Ceil(seconds/day))*day*1000, 10)
}

func (e *Evidence) deadLetterTopic(t *Topic) Line {
	if t.HoldsDeadLetters {
		return say(Pass, "It is a dead-letter topic itself.")
	}
	advised := retentionSetting(14 * day)
	if t.isKnown() {
		advised = retentionSetting(max(14*day, 2*t.keepsSeconds()))
	}
	if t.Missing != "" {
		return say(Fail, "The dead-letter topic %s does not exist.", t.Missing).fix("Create it with %s, or mend the name.", advised)
	}
	if len(t.DeadLetters) == 0 && t.Hidden != nil {
		return say(CannotTell, "No dead-letter topic is visible: %v.", t.Hidden).fix("Run keepup access.")
	}
	if len(t.DeadLetters) == 0 {
		return say(Fail, "No dead-letter topic was found, so a bad record must block its partition or be dropped.").
			fix("Create %s-dlt with %s, or name yours with --dead-letter-topic.", t.Name, advised)
	}
	var lines []Line
	for _, d := range t.DeadLetters {
		lines = append(lines, judgeDeadLetters(t.Settings, d, advised))
	}
	return graver(lines...)
}

func judgeDeadLetters(source, d Settings, advised string) Line {
	switch {
	case !d.isKnown():
		return d.unknown()
	case d.has("compact"):
		return say(Fail, "%s is compacted, which erases dead letters that share a key.", d.Name).fix("Set cleanup.policy=delete and %s on %s.", advised, d.Name)
	case !source.isKnown():
		return source.unknown()
	}
	theirs, ours := d.keepsSeconds(), source.keepsSeconds()
	line := say(Pass, "%s keeps records %s, and its source %s.", d.Name, keeping(theirs), keeping(ours))
	switch {
	case theirs < ours && !math.IsInf(ours, 1):
		line.Status = Fail
	case theirs <= ours && !math.IsInf(theirs, 1):
		line.Status = Warn
	case !math.IsInf(d.bound("retention.bytes"), 1):
		return say(Warn, "%s has retention.bytes, so a flood of dead letters deletes the older ones.", d.Name).fix("Set retention.bytes=-1 on %s.", d.Name)
	default:
		return line
	}
	return line.fix("Set %s on %s, so that there is time to replay.", advised, d.Name)
}

func (e *Evidence) retention(t *Topic) Line {
	worst, unknown, lost := e.worstIn(t.Name)
	if lost > 0 {
		return say(Fail, "Retention has deleted %s that the group had not committed.", show.Count(lost, "offset")).
			fix("Raise retention.ms and retention.bytes on %s, and see keepup why.", t.Name)
	}
	if !t.isKnown() {
		return t.unknown()
	}
	keeps, needed := t.keepsSeconds(), max(day, 4*worst, 4*e.Limit.Seconds())
	fix, by := "Set "+retentionSetting(needed)+" on "+t.Name+".", ""
	if size := t.bound("retention.bytes"); !math.IsInf(size, 1) {
		rate, known := t.busiestByteRate()
		if !known {
			return say(CannotTell, "It has retention.bytes, and how long that lasts depends on traffic that was not seen.").fix("Check again under real traffic.")
		}
		if size/rate < keeps {
			keeps, by = size/rate, " by retention.bytes, at the present traffic before compression"
			fix = "Set retention.bytes=" + strconv.FormatInt(int64(needed*rate), 10) + " on " + t.Name + "."
		}
	}
	line := say(Pass, "It keeps records %s%s. The lag is %s, and the limit %s.", keeping(keeps), by, show.Seconds(worst), show.Seconds(e.Limit.Seconds()))
	switch {
	case worst > keeps/2 || e.Limit.Seconds() >= keeps:
		line.Status = Fail
	case worst > keeps/4 || e.Limit.Seconds() > keeps/4:
		line.Status = Warn
	case keeps < day:
		line.Status, line.Evidence = Warn, line.Evidence+" An outage overnight would lose records."
	case unknown && !math.IsInf(keeps, 1):
		return say(CannotTell, "It keeps records %s%s, but the lag of some partition is not known.", keeping(keeps), by).fix("See keepup lag.")
	default:
		return line
	}
	return line.fix("%s", fix)
}

func (t *Topic) busiestByteRate() (perSecond float64, known bool) {
	const leastSeconds = 60 // less may be one burst
	if t.Keys == nil || t.Keys.Sample.WindowSeconds == nil || *t.Keys.Sample.WindowSeconds < leastSeconds || len(t.Keys.Sample.Unread) > 0 {
		return 0, false
	}
	for _, p := range t.Keys.Partitions {
		perSecond = max(perSecond, float64(*p.Bytes) / *t.Keys.Sample.WindowSeconds)
	}
	return perSecond, perSecond > 0
}
