package connect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// layer ranks the places that a setting can come from. The highest wins.
type layer int

const (
	fromJAASFile layer = iota + 1
	fromPrefixedKey
	fromFile
	fromOverride
)

// setting is a value and where it was written.
type setting struct {
	key, value string
	form       form
	layer      layer
	place      string // such as "client.properties line 3"

	// These two matter only if the value is used.
	fault, caution string
}

// String says where the setting is, and never what it holds.
func (v setting) String() string {
	if v.place == "" {
		return v.key
	}
	return v.key + " (" + v.place + ")"
}

func (v setting) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", v, fmt.Errorf(format, args...))
}

// settings holds the winning value of each setting.
type settings struct {
	values           map[name]setting
	warnings         []string
	err              error // the first value that was needed and could not be read
	offsetResetPlace string

	// These hold the rest of the file until it is known which of its clients to follow.
	prefixed     []prefixedSetting
	unread       []unreadSetting
	plainBrokers setting // the file's plain bootstrap.servers, even if -X overrides it
	// kafkaApplications are the prefixes that have a key which only a Kafka client has.
	kafkaApplications map[scope]bool
}

func (s *settings) put(n name, v setting) {
	old := s.values[n]
	if old.layer > v.layer {
		return
	}
	if old.layer == v.layer && v.layer != fromOverride && old.value != v.value && old.value != "" {
		s.warnf("%s overrides %s", v, old)
	}
	s.values[n] = v
}

func (s *settings) has(n name) bool { return s.values[n].value != "" }

// get returns a setting, which is empty if it was not given.
func (s *settings) get(n name) setting { return s.use(s.values[n]) }

var (
	placeholder = regexp.MustCompile(`\$\{[^}]*\}`)
	quotedValue = regexp.MustCompile(`^(".*"|'.*')$`)
)

const placeholderFault = "it holds a ${...} placeholder, which Keepup does not expand: write the value itself, or pass it with -X"

// use checks a value when it is needed, so that a flaw in an unused or overridden one does no harm.
func (s *settings) use(v setting) setting {
	switch {
	case v.fault != "":
	case placeholder.MatchString(v.value):
		v.fault = placeholderFault
	case strings.ContainsRune(v.value, utf8.RuneError):
		v.fault = "it is not UTF-8 text: save the file as UTF-8"
	case v.form != multiline && strings.ContainsFunc(v.value, unicode.IsControl):
		v.fault = `it holds a control character: Java reads \n or \t as one, so double a backslash that is meant`
	case v.form == secret && quotedValue.MatchString(v.value):
		v.caution = "the quotes are part of the value: remove them unless that is meant"
	case v.form == secret && strings.Contains(v.value, " #"):
		v.caution = "the # and what follows are part of the value: a comment needs a line of its own"
	}
	if v.fault != "" {
		s.err = cmp.Or(s.err, v.errorf("%s", v.fault))
	} else if v.caution != "" {
		s.warnf("%s: %s", v, v.caution)
	}
	return v
}

// maxWarnings keeps a file of repeated keys from flooding the terminal.
const maxWarnings = 50

func (s *settings) warnf(format string, args ...any) {
	if len(s.warnings) == maxWarnings {
		return
	}
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

// readOverrides takes -X values literally. A malformed one is named by its position: it may be a bare secret.
func (s *settings) readOverrides(properties []string) error {
	for i, property := range properties {
		key, value, found := strings.Cut(property, "=")
		if key = strings.TrimSpace(key); !found || key == "" {
			return fmt.Errorf("-X number %d is not key=value: write it as in -X security.protocol=SSL", i+1)
		}
		words := wordsOf(key)
		plainKey, prefix := findKey(words)
		if plainKey == "" || !s.isKafkaClient(scopeOf(prefix, 0)) {
			unread := setting{value: value, place: fmt.Sprint("-X number ", i+1)}
			if plainKey != "" {
				words = words[len(prefix):] // so that the error says which plain key to write
			}
			if !s.noteUnread(unread, words, 0) {
				s.warnf("%s is ignored: Keepup does not read that key", unread.place)
			}
			continue
		}
		spec := keys[plainKey]
		if spec.form != secret {
			value = strings.TrimSpace(value)
		}
		s.put(spec.name, setting{key: plainKey, value: value, form: spec.form, layer: fromOverride, place: "-X"})
	}
	return nil
}

var harmless = regexp.MustCompile(`^[\pL\pN_.,:/\\$~+()\[\] -]{1,200}$`)

// shown quotes a value that is not meant to be secret, unless it looks as if
// one had got in: a joined line, a pasted key, a URL with a password.
func shown(value string) string {
	if !harmless.MatchString(value) || strings.Contains(value, "-----") {
		return "the value"
	}
	return strconv.Quote(value)
}
