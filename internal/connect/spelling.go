package connect

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// longestKey is far more than any framework's. A longer one is not split into words.
	longestKey = 300
	// mostWordsInKey is the most that a known key can be split into.
	mostWordsInKey = 8
)

// wordsOf splits a key in any style: ssl.trust-store-location, SSL_TRUSTSTORE_LOCATION or sslTruststoreLocation.
func wordsOf(key string) []string {
	if len(key) > longestKey {
		return nil
	}
	var spaced strings.Builder
	var previous rune
	for _, r := range key {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			spaced.WriteRune(unicode.ToLower(r))
		} else {
			spaced.WriteByte(' ')
		}
		previous = r
	}
	return strings.Fields(spaced.String())
}

// findEnding returns the key that match gives for the longest ending of the words, and the words before that ending.
func findEnding(words []string, match func(ending string) string) (key string, prefix []string) {
	for i := max(0, len(words)-mostWordsInKey); i < len(words); i++ {
		if key := match(strings.Join(words[i:], "")); key != "" {
			return key, words[:i]
		}
	}
	return "", nil
}

// findKey returns the known key that the words end in, or "".
func findKey(words []string) (key string, prefix []string) {
	if frameworkBrokers.MatchString(strings.Join(words, ".")) {
		return "bootstrap.servers", words[:len(words)-1]
	}
	return findEnding(words, func(ending string) string { return keysByLetters[ending] })
}

// frameworkBrokers is how Spring Cloud Stream, Camel and many .env files name the brokers.
var frameworkBrokers = regexp.MustCompile(`\bkafka\.(streams\.)?(binder\.)?brokers$`)

// otherNames are what other clients and frameworks call a store. Keepup cannot read them, but can say what to write.
var otherNames = map[string]string{
	"sslbundle":            "ssl.truststore.location",
	"tlsconfigurationname": "ssl.truststore.location",
	"sslcafile":            "ssl.ca.location",
	"sslcertfile":          "ssl.certificate.location",
	"sslkeyfile":           "ssl.key.location",
}

// securityKeys has the letters of each key about security, in order.
var securityKeys = func() []string {
	var all []string
	for key := range keys {
		if strings.HasPrefix(key, "s") {
			all = append(all, letters(key))
		}
	}
	slices.Sort(all)
	return all
}()

// findMeantKey returns the security key that the words nearly end in, or "".
func findMeantKey(words []string) (key string, prefix []string) {
	return findEnding(words, func(ending string) string {
		for _, known := range securityKeys {
			edits := 2
			if len(known) <= len("saslmechanism") {
				edits = 1 // two would take mail.password for sasl.password
			}
			if withinEdits(ending, known, edits) {
				return keysByLetters[known]
			}
		}
		return otherNames[ending]
	})
}

// withinEdits reports whether adding, dropping or changing at most so many letters turns a into b.
func withinEdits(a, b string, edits int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a = a[1:]
		b = b[1:]
	}
	switch {
	case a == "" || b == "":
		return len(a)+len(b) <= edits
	case edits == 0 || max(len(a)-len(b), len(b)-len(a)) > edits:
		return false
	default:
		return withinEdits(a[1:], b, edits-1) || withinEdits(a, b[1:], edits-1) || withinEdits(a[1:], b[1:], edits-1)
	}
}
