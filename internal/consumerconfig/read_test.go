package consumerconfig_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/keepup-kafka/keepup/internal/consumerconfig"
)

func brief(c *consumerconfig.Config, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	text := string(c.Client)
	for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
		s := c.Settings[name]
		value := s.Value[strings.LastIndex(s.Value, ".")+1:]
		if number, ok := s.Number(); ok {
			value = fmt.Sprint(number)
		}
		if s.Doubt != "" {
			value = "?"
		}
		text += " " + name + "=" + value
	}
	return text
}

var samples = map[string]string{
	"java.properties": "java enable.auto.commit=false group.id=shipping max.poll.interval.ms=60000 max.poll.records=100 partition.assignment.strategy=CooperativeStickyAssignor",
	"librdkafka.conf": "librdkafka enable.auto.offset.store=false group.id=shipping partition.assignment.strategy=cooperative-sticky",
	"application.yml": "spring enable.auto.commit=false group.id=shipping group.instance.id=? max.poll.interval.ms=60000 max.poll.records=100",
}

func sample(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, want := range samples {
		clean := sample(t, name)
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		for form, text := range map[string]string{
			"clean": clean, "BOM": "\ufeff" + clean, "UTF-16": wide, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
			"no last line end": strings.TrimSpace(clean), "trailing spaces": strings.ReplaceAll(clean, "0\n", "0  \n"), "a comment": "# café\n" + clean,
		} {
			path := filepath.Join(t.TempDir(), name)
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			if got := brief(consumerconfig.Read(path, consumerconfig.Options{})); got != want {
				t.Errorf("%s, %s: got %s", name, form, got)
			}
		}
	}
}

func TestWhatAFileSays(t *testing.T) {
	const profiles = "spring.kafka.consumer.max-poll-records=5\n#---\nspring.config.activate.on-profile=prod\nspring.kafka.consumer.max-poll-records=9\n"
	for _, c := range []struct{ text, profile, want string }{
		{"group.id = a\nmax.poll.interval.ms : 5", "", " group.id=a max.poll.interval.ms=5"},
		{"max.poll.records=1\nmax.poll.records=2", "", "java max.poll.records=2"},
		{"max.poll.records=1\nsasl.username=u", "", " max.poll.records=1"},
		{"spring.kafka.consumer.maxPollRecords=7\nspring.kafka.consumer.max_poll_interval=2m", "", "spring max.poll.interval.ms=120000 max.poll.records=7"},
		{"spring.kafka.consumer.max-poll-records=7\nspring.kafka.consumer.properties[max.poll.records]=8", "", "spring max.poll.records=8"},
		{"spring.kafka.streams.properties.max.poll.records=7", "", "spring"},
		{"a.max.poll.records=1\nb.max.poll.records=2", "", "java max.poll.records=?"},
		{"max.poll.records=${BATCH:50}", "", "java max.poll.records=?"},
		{profiles, "", "spring max.poll.records=?"},
		{profiles, "prod", "spring max.poll.records=9"},
		{profiles, "dev", "spring max.poll.records=5"},
		{profiles + "#---\nspring.profiles=dev\nspring.kafka.consumer.max-poll-records=5", "", "spring max.poll.records=?"},
		{"spring.profiles.group.live=db, prod\n" + profiles, "live", "spring max.poll.records=9"},
		{"spring.config.activate.on-cloud-platform=kubernetes\nspring.kafka.consumer.max-poll-records=5", "prod", "spring max.poll.records=?"},
		{"max.poll.records=100 # hunter2", "", "error: max.poll.records must be a whole number above zero, with no quotes or comment after it"},
		{`enable.auto.commit="hunter2"`, "", "error: enable.auto.commit must be true or false"},
		{"spring:\n  kafka:\n    consumer:\n      max-poll-records: 5", "", "error: it has no Kafka consumer settings"},
		{"", "", "error: it has no Kafka consumer settings"},
	} {
		got := brief(consumerconfig.Parse(c.text, false, consumerconfig.Options{Profiles: strings.Fields(c.profile)}))
		refused := strings.HasPrefix(c.want, "error") && strings.HasPrefix(got, c.want)
		if got != c.want && !refused || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %q", c.text, got)
		}
	}
}

func TestSpringProfilesInFilesOfTheirOwn(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"application.yml":             "spring.kafka.consumer: {max-poll-records: 5, enable-auto-commit: false}",
		"application-prod.properties": "spring.kafka.consumer.max-poll-records=9",
		"application-prod.yml":        "spring.kafka.consumer.max-poll-records: 8",
		"application-eu.yml":          "spring.kafka.consumer.max-poll-records: 7",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for given, want := range map[string]string{
		"application.yml": "?", "application.yml dev": "5", "application.yml prod": "9", "application.yml prod eu": "7", "application-eu.yml": "7",
	} {
		words := strings.Fields(given)
		if got := brief(consumerconfig.Read(filepath.Join(dir, words[0]), consumerconfig.Options{Profiles: words[1:]})); got != "spring enable.auto.commit=false max.poll.records="+want {
			t.Errorf("%s: got %s", given, got)
		}
	}
	if _, err := consumerconfig.Read(filepath.Join(dir, "application-prd.yml"), consumerconfig.Options{}); err == nil {
		t.Error("a file that is missing was read")
	}
}

func TestBadYAMLIsNotQuoted(t *testing.T) {
	for _, text := range []string{"a: 1\npassword: *hunter2", "a: 1\nhunter2: 1\nhunter2: 2", "a:\n\thunter2: 1", "password: !!int hunter2"} {
		if got := brief(consumerconfig.Parse(text, true, consumerconfig.Options{})); !strings.HasPrefix(got, "error: it is not YAML") || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for name := range samples {
		f.Add(sample(f, name), strings.HasSuffix(name, ".yml"))
	}
	f.Fuzz(func(t *testing.T, text string, isYAML bool) {
		c, err := consumerconfig.Parse(text, isYAML, consumerconfig.Options{})
		if err != nil {
			return
		}
		for name, s := range c.Settings {
			if _, isNumber := s.Number(); (s.Value == "") == (s.Doubt == "") || strings.HasPrefix(name, "max.") && s.Doubt == "" && !isNumber {
				t.Errorf("%s is %+v", name, s)
			}
		}
	})
}
