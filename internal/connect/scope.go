package connect

import (
	"fmt"
	"slices"
	"strings"
)

// scope says which of a file's clients a key is for. It is the words of the key's prefix that tell clients apart,
// with spaces between them: "spring kafka consumer" for spring.kafka.consumer.properties.security.protocol.
type scope string

var (
	// fillerWords only lead to a client's settings, as in consumer.override., source.cluster. or use_ssl.
	fillerWords = []string{"properties", "configuration", "config", "override", "cluster", "auth", "use", "enable"}
	// A reading role is like Keepup's own, so its settings are preferred to the common ones, and those to a writing role's.
	readingRoles = []string{"consumer", "admin", "incoming"}
	writingRoles = []string{"producer", "streams", "outgoing"}
	// otherSoftware are words that show a prefix to be something else's. They only spare a warning, so the list need not be whole.
	otherSoftware = []string{
		"server", "management", "http", "https", "web", "rest", "listeners", "grpc", "registry", "bundle",
		"datasource", "database", "db", "jdbc", "redis", "mongodb", "elasticsearch", "rabbitmq", "mail", "ldap", "zookeeper",
	}
)

// scopeOf returns the scope of a prefix. Each document of a file after the first, such as a Spring profile's, has its own.
func scopeOf(prefix []string, document int) scope {
	words := slices.DeleteFunc(slices.Clone(prefix), func(word string) bool { return slices.Contains(fillerWords, word) })
	// Quarkus's channels, under mp.messaging., inherit the settings under kafka.
	if slices.Contains(words, "messaging") && !slices.Contains(words, "kafka") {
		words = append(words, "kafka")
	}
	if document > 0 {
		words = append(words, fmt.Sprint("#", document))
	}
	return scope(strings.Join(words, " "))
}

func (s scope) words() []string { return strings.Fields(string(s)) }

func (s scope) hasAny(words ...string) bool {
	return slices.ContainsFunc(s.words(), func(word string) bool { return slices.Contains(words, word) })
}

// inheritsFrom reports whether the other's settings also hold for this scope. Every scope inherits from itself.
func (s scope) inheritsFrom(other scope) bool {
	own := s.words()
	for word := range strings.FieldsSeq(string(other)) {
		if !slices.Contains(own, word) {
			return false
		}
	}
	return true
}

func (s scope) withoutRole() scope {
	words := slices.DeleteFunc(s.words(), func(word string) bool {
		return slices.Contains(readingRoles, word) || slices.Contains(writingRoles, word)
	})
	return scope(strings.Join(words, " "))
}

// application is the scope without its role and its document.
func (s scope) application() scope {
	words := slices.DeleteFunc(s.withoutRole().words(), func(word string) bool { return strings.HasPrefix(word, "#") })
	return scope(strings.Join(words, " "))
}

// The ranks of roles. The higher wins.
const (
	writingRole = iota
	noRole
	readingRole
	roleCount
)

func (s scope) role() int {
	switch {
	case s.hasAny(writingRoles...):
		return writingRole
	case s.hasAny(readingRoles...):
		return readingRole
	default:
		return noRole
	}
}

// isKafkaClient tells a Kafka client's ssl.* keys from those of a web server, a database or a schema registry.
func (s *settings) isKafkaClient(in scope) bool {
	application := in.application()
	if application == "" || s.kafkaApplications[application] {
		return true
	}
	return application.hasAny("kafka") && !application.hasAny("registry")
}

// ownerIsUnknown reports whether nothing shows if a prefix is a Kafka client's or something else's.
func (s *settings) ownerIsUnknown(in scope) bool {
	return !s.isKafkaClient(in) && !in.hasAny(otherSoftware...)
}
