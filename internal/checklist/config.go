package checklist

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/consumerconfig"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// The defaults. Only Java polls in batches.
const (
	defaultPollRecords  = 500
	streamsPollRecords  = 1000
	defaultPollInterval = 300_000
)

const giveConfig = "Give the consumer's config file with --consumer-config."

// classicOnly are the settings that Java and librdkafka refuse under the consumer protocol.
var classicOnly = []string{consumerconfig.Assignors, consumerconfig.SessionTimeout, consumerconfig.Heartbeat}

var javaClientID = regexp.MustCompile(`^consumer-.+-\d+$`)

// client is what the config shows or else what the members' default client ids do. It may be empty.
func (e *Evidence) client() consumerconfig.Client {
	if e.Config != nil && e.Config.Client != "" {
		return e.Config.Client
	}
	for _, m := range e.roster() {
		if m.ClientID == "rdkafka" {
			return consumerconfig.Librdkafka
		} else if javaClientID.MatchString(m.ClientID) {
			return consumerconfig.Java
		}
	}
	return ""
}

// underEachClient gives a verdict on a file of unknown origin only where the clients' defaults agree on it.
func (e *Evidence) underEachClient(judge func(consumerconfig.Client) Line) Line {
	if client := e.client(); client != "" {
		return judge(client)
	}
	java, librdkafka := judge(consumerconfig.Java), judge(consumerconfig.Librdkafka)
	if java.Status == librdkafka.Status {
		return java
	}
	return say(CannotTell, "It depends on the client, which the config does not show. In Java: %s In librdkafka: %s", java.Evidence, librdkafka.Evidence).
		fix("Name it with --client java or --client librdkafka.")
}

// spell gives a setting's key as this config has it, or would.
func (e *Evidence) spell(name string) string {
	if e.Config == nil {
		return name
	}
	if s, given := e.Config.Settings[name]; given {
		return s.Key
	}
	switch {
	case e.Config.Client != consumerconfig.Spring:
		return name
	case name == consumerconfig.PollRecords || name == consumerconfig.AutoCommit:
		return "spring.kafka.consumer." + strings.ReplaceAll(name, ".", "-")
	default:
		return "spring.kafka.consumer.properties." + name
	}
}

// doubt returns a line if any of the settings is given but not known.
func (e *Evidence) doubt(names ...string) (Line, bool) {
	for _, name := range names {
		if s := e.Config.Settings[name]; s.Doubt != "" {
			why, fix, _ := strings.Cut(s.Doubt, ": ")
			return say(CannotTell, "%s is not known: %s.", s.Key, why).fix("%s.", strings.ToUpper(fix[:1])+fix[1:]), true
		}
	}
	return Line{}, false
}

// isOn returns a switch's value, and words for how it came by it.
func (e *Evidence) isOn(name string, byDefault bool) (on bool, words string) {
	s, given := e.Config.Settings[name]
	how := " is "
	if on, _ = s.Bool(); !given {
		on, how = byDefault, " defaults to "
	}
	if on {
		return on, name + how + "true"
	}
	return on, name + how + "false"
}

func (e *Evidence) number(name string, byDefault int64) (value int64, words string) {
	if value, given := e.Config.Settings[name].Number(); given {
		return value, name + " " + show.Number(value)
	}
	return byDefault, name + " " + show.Number(byDefault) + " (the default)"
}

func (e *Evidence) configuredRebalancing(client consumerconfig.Client) Line {
	if line, unsure := e.doubt(consumerconfig.Protocol, consumerconfig.Assignors); unsure {
		return line
	}
	if strings.EqualFold(e.Config.Settings[consumerconfig.Protocol].Value, lag.Consumer) {
		for _, name := range classicOnly {
			if s, given := e.Config.Settings[name]; given {
				return say(Fail, "The config sets %s beside group.protocol=consumer, so the client will refuse to start.", s.Key).fix("Remove %s.", s.Key)
			}
		}
		return say(Pass, "The config sets group.protocol=consumer, which pauses only the partitions that move.")
	}
	eager := func(why string) Line {
		return say(Warn, "The config is eager, so each member that joins or leaves stops every partition: %s.", why).fix("%s", e.cooperativeFix())
	}
	s, given := e.Config.Settings[consumerconfig.Assignors]
	if !given {
		return eager("the default assignor is range")
	}
	verdict := say(Pass, "The config's assignor is cooperative: only the partitions that move are paused.")
	// One eager assignor in the list makes the member eager.
	for assignor := range strings.SplitSeq(strings.ToLower(s.Value), ",") {
		assignor = strings.TrimSpace(assignor)
		switch short := strings.TrimSuffix(assignor[strings.LastIndex(assignor, ".")+1:], "assignor"); short {
		case "range", "roundrobin", "sticky":
			return eager("it lists the " + short + " assignor")
		case "cooperativesticky", "cooperative-sticky":
			if isClass := short == "cooperativesticky"; e.Config.Client != "" && isClass == (client == consumerconfig.Librdkafka) {
				return say(Warn, "%s names the assignor as another client does, and this one will refuse it.", s.Key).fix("%s", e.cooperativeFix())
			}
		default:
			verdict = say(CannotTell, "%s names an assignor that is not known.", s.Key).fix("See its documentation.")
		}
	}
	return verdict
}

func (e *Evidence) commitMode() Line {
	switch {
	case e.onLibrary():
		return say(Pass, "It is on Keepup's library, which commits only finished work.")
	case e.onStreams():
		return say(Pass, "It is on Kafka Streams, which commits only what its topology has processed.")
	case e.Config == nil:
		return say(CannotTell, "Whether it commits before or after the work cannot be seen from the brokers.").fix(giveConfig)
	}
	if line, unsure := e.doubt(consumerconfig.AutoCommit, consumerconfig.AutoStore); unsure {
		return line
	}
	return e.underEachClient(func(client consumerconfig.Client) Line {
		auto, commits := e.isOn(consumerconfig.AutoCommit, client != consumerconfig.Spring)
		stored, stores := e.isOn(consumerconfig.AutoStore, true)
		switch {
		case !auto && client == consumerconfig.Spring:
			return say(Pass, "%s, so Spring's container commits once the listener has returned or acknowledged.", commits)
		case !auto:
			return say(Pass, "%s, so the application commits. It must do so after the work.", commits)
		case client != consumerconfig.Librdkafka:
			return say(Warn, "%s. That is safe while each poll is finished before the next, and loses records if work goes to other threads.", commits).
				fix("Set %s=false, and commit after the work.", e.spell(consumerconfig.AutoCommit))
		case stored:
			return say(Fail, "%s and %s, so a record can be committed as soon as it is delivered. A crash then loses it.", commits, stores).
				fix("Set %s=false, and store each offset after its work.", e.spell(consumerconfig.AutoStore))
		default:
			return say(Pass, "%s, so only offsets that the application stores are committed. It must do so after the work.", stores)
		}
	})
}

func (e *Evidence) pollInterval() Line {
	switch {
	case e.onLibrary():
		return say(Pass, "Keepup's library has no poll interval: a slow record holds up only its key.")
	case e.Config == nil:
		return say(CannotTell, "max.poll.records and max.poll.interval.ms cannot be seen from the brokers.").
			fix("Give --consumer-config, and the slowest record's time with --record-time.")
	}
	if line, unsure := e.doubt(consumerconfig.PollRecords, consumerconfig.PollInterval); unsure {
		return line
	}
	return e.underEachClient(e.pollFits)
}

func (e *Evidence) pollFits(client consumerconfig.Client) Line {
	records, batch := e.number(consumerconfig.PollRecords, defaultPollRecords)
	if e.onStreams() {
		records, batch = e.number(consumerconfig.PollRecords, streamsPollRecords)
	} else if client == consumerconfig.Librdkafka {
		records, batch = 1, "One record a poll"
	}
	millis, interval := e.number(consumerconfig.PollInterval, defaultPollInterval)
	allowed, each := float64(millis)/1000, e.RecordTime.Seconds()
	if each == 0 {
		return say(CannotTell, "%s and %s leave each record %v.", batch, interval, time.Duration(millis)*time.Millisecond/time.Duration(records)).
			fix("Give the slowest record's time, retries included, with --record-time.")
	}
	takes := float64(records) * each
	line := say(Pass, "%s times %v is %s, against %s, which is %s.", batch, e.RecordTime, show.Seconds(takes), interval, show.Seconds(allowed))
	switch {
	case takes >= allowed:
		line.Status, line.Evidence = Fail, line.Evidence+" The member would be put out of the group, and get the same records again."
	case takes > allowed/2:
		line.Status, line.Evidence = Warn, line.Evidence+" That leaves less than half to spare."
	default:
		return line
	}
	fits := int64(allowed / 2 / each)
	longer := func(records int64) string {
		return e.spell(consumerconfig.PollInterval) + "=" + strconv.FormatInt(2*records*cmp.Or(e.RecordTime.Milliseconds(), 1), 10)
	}
	switch {
	case records == 1:
		return line.fix("Set %s.", longer(1))
	case fits == 0:
		return line.fix("Set %s=1 and %s.", e.spell(consumerconfig.PollRecords), longer(1))
	default:
		return line.fix("Set %s=%d, or %s.", e.spell(consumerconfig.PollRecords), fits, longer(records))
	}
}
