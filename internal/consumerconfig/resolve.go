package consumerconfig

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Client is a family of consumers with the same settings and defaults.
type Client string

// The clients.
const (
	Java       Client = "java"
	Librdkafka Client = "librdkafka"
	Spring     Client = "spring"
)

// The settings that are read, by their names in Kafka.
const (
	GroupID        = "group.id"
	InstanceID     = "group.instance.id"
	Protocol       = "group.protocol"
	Assignors      = "partition.assignment.strategy"
	AutoCommit     = "enable.auto.commit"
	AutoStore      = "enable.auto.offset.store"
	PollRecords    = "max.poll.records"
	PollInterval   = "max.poll.interval.ms"
	SessionTimeout = "session.timeout.ms"
	Heartbeat      = "heartbeat.interval.ms"
)

// Config is what a file says.
type Config struct {
	// Client is empty if the keys do not show it.
	Client   Client
	Settings map[string]Setting
}

// Setting is one that the file gives.
type Setting struct {
	// Key is as the file has it.
	Key   string
	Value string
	// Doubt says why the value is not known.
	Doubt string

	precedence int
}

// letters drops the case and the punctuation that Spring's relaxed binding allows, but keeps the dots.
var letters = strings.NewReplacer("-", "", "_", "", ".[", ".", "[", ".", "]", "")

var (
	names = []string{GroupID, InstanceID, Protocol, Assignors, AutoCommit, AutoStore, PollRecords, PollInterval, SessionTimeout, Heartbeat}
	// springTyped are Spring Boot's own names, under spring.kafka.consumer.
	springTyped = map[string]string{
		"groupid": GroupID, "enableautocommit": AutoCommit, "maxpollrecords": PollRecords, "maxpollinterval": PollInterval, "heartbeatinterval": Heartbeat,
	}

	ofLibrdkafka = regexp.MustCompile(`(^|\.)(enable\.(auto\.offset\.store|partition\.eof)|sasl\.(mechanisms|username|password)|ssl\.(ca|key|certificate)\.location|` +
		`queued\.m\w+\.\S+|fetch\.(wait\.max\.ms|message\.max\.bytes)|metadata\.broker\.list|statistics\.interval\.ms)$`)
	ofJava     = regexp.MustCompile(`(^|\.)((key|value)\.deserializer|max\.poll\.records|sasl\.jaas\.config|ssl\.truststore\.\w+|fetch\.max\.wait\.ms)$`)
	ofConsumer = regexp.MustCompile(`(^|\.)(bootstrap\.servers|auto\.offset\.reset|session\.timeout\.ms|security\.protocol)$|^spring\.(kafka|cloud\.stream)\.`)
	// The placeholders of Spring, Maven, Helm and Ansible.
	placeholder = regexp.MustCompile(`\$\{|#\{|\{\{|^@.*@$|^\$\w+$|^map\[`)
)

func relaxed(key string) string { return letters.Replace(strings.ToLower(key)) }

// settingOf returns the setting that a key gives. Spring lets consumer.properties override its own names, and those the common properties.
func settingOf(key string) (name string, precedence int) {
	loose := relaxed(key)
	if typed, ok := strings.CutPrefix(loose, "spring.kafka.consumer."); ok && springTyped[typed] != "" {
		return springTyped[typed], 2
	}
	for _, name := range names {
		switch prefix, ok := strings.CutSuffix(loose, name); {
		case !ok || prefix != "" && !strings.HasSuffix(prefix, ".") || !strings.Contains(key, name) && !strings.HasPrefix(loose, "spring."):
		case prefix == "spring.kafka.consumer.properties.":
			return name, 3
		case prefix == "spring.kafka.consumer.": // relaxed binding does not go as far as dots
			return "", 0
		case prefix == "spring.kafka.properties." || !strings.HasPrefix(prefix, "spring.kafka."):
			return name, 1
		}
	}
	return "", 0
}

func resolve(documents []document, options Options) (*Config, error) {
	c, recognised := &Config{Client: options.Client, Settings: map[string]Setting{}}, false
	seen, unchosen := map[Client]bool{}, map[string][]Setting{}
	profiles := withIncluded(options.Profiles, documents)
	for _, d := range documents {
		applies, certain := d.isActive(profiles)
		given := map[string]Setting{}
		for _, key := range slices.Sorted(maps.Keys(d)) {
			loose := relaxed(key)
			name, precedence := settingOf(key)
			seen[Spring] = seen[Spring] || strings.HasPrefix(loose, "spring.")
			seen[Java] = seen[Java] || ofJava.MatchString(loose) || name == Assignors && strings.Contains(d[key], "Assignor")
			seen[Librdkafka] = seen[Librdkafka] || ofLibrdkafka.MatchString(loose) || name == Assignors && !strings.ContainsAny(d[key], ".$A")
			recognised = recognised || name != "" || ofConsumer.MatchString(loose)
			if value := strings.TrimSpace(d[key]); name != "" && value != "" {
				given[name] = given[name].merge(newSetting(key, value, precedence))
			}
		}
		for name, s := range given {
			if !certain {
				unchosen[name] = append(unchosen[name], s)
			} else if applies && s.precedence >= c.Settings[name].precedence {
				c.Settings[name] = s
			}
		}
	}
	for name, candidates := range unchosen {
		if i := slices.IndexFunc(candidates, func(s Setting) bool { return s.Value != c.Settings[name].Value || s.Doubt != "" }); i >= 0 {
			doubt := "it depends on the Spring profile: name the active ones with --profile"
			if len(profiles) > 0 {
				doubt = "it depends on a profile expression or a cloud platform: give a file with only the settings that apply"
			}
			c.Settings[name] = Setting{Key: candidates[i].Key, Doubt: doubt}
		}
	}
	if c.Client == "" {
		c.Client = clientOf(seen)
	}
	if !recognised && !seen[Java] && !seen[Librdkafka] {
		return nil, errors.New("it has no Kafka consumer settings, such as bootstrap.servers or spring.kafka: if it is YAML, end its name in .yaml")
	}
	return c, c.check()
}

func newSetting(key, value string, precedence int) Setting {
	if placeholder.MatchString(value) {
		return Setting{Key: key, Doubt: "it is a placeholder: give the file with its values filled in", precedence: precedence}
	}
	return Setting{Key: key, Value: value, precedence: precedence}
}

// merge is for two keys of one document.
func (s Setting) merge(other Setting) Setting {
	switch {
	case other.precedence > s.precedence:
		return other
	case other.precedence == s.precedence && other.Value != s.Value:
		s.Value, s.Doubt = "", fmt.Sprintf("%.100s differs from it: give a file with one consumer's settings", other.Key)
	}
	return s
}

func clientOf(seen map[Client]bool) Client {
	switch {
	case seen[Spring]:
		return Spring
	case seen[Java] == seen[Librdkafka]:
		return ""
	case seen[Java]:
		return Java
	default:
		return Librdkafka
	}
}
