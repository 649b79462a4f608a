package connect

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"
)

var (
	javaEscape = regexp.MustCompile(`\\(u[[:xdigit:]]{4}|.)`)

	// kcat drops these two escapes, and keeps every other backslash.
	kcatEscapes = strings.NewReplacer(`\:`, ":", `\=`, "=")
)

func (s *settings) readFile(path string) error {
	text, err := readText(path)
	if err != nil {
		return fmt.Errorf("config file: %w", err)
	}
	return s.readConfig(path, text)
}

// readConfig reads a file's text in whichever format it is.
func (s *settings) readConfig(path, text string) error {
	if isYAML(path, text) {
		if err := s.readYAML(path, text); err != nil {
			return err
		}
	} else {
		s.readProperties(path, text)
	}
	s.plainBrokers = s.values[bootstrapServers]
	hasPrefixed := slices.ContainsFunc(s.prefixed, func(p prefixedSetting) bool { return s.isKafkaClient(p.scope) })
	if len(s.values) == 0 && !hasPrefixed && len(s.unread) == 0 {
		s.warnf("%s has no connection settings: Keepup reads keys such as bootstrap.servers and security.protocol", path)
	}
	return nil
}

// readProperties splits the lines itself, because whether a final backslash
// continues one depends on whose key it holds.
func (s *settings) readProperties(path, text string) {
	lines := strings.Split(text, "\n")
	fileDialect := dialectOf(lines)
	document := 0
	for i := 0; i < len(lines); i++ {
		key, raw := splitLine(lines[i])
		if key == "#---" || key == "!---" { // Spring's start of another document, such as a profile's
			document++
		}
		if key+raw == "" || isComment(key) {
			continue
		}
		words := wordsOf(key)
		plainKey, prefix := findKey(words)
		spec := keys[plainKey]
		v := setting{key: key, form: spec.form, layer: fromFile, place: placeOf(path, i+1)}
		switch {
		case spec.form == multiline: // only Java's escapes can put several lines in a value
			spec.dialect = java
		case spec.dialect == either && slices.Contains(prefix, "spring"):
			spec.dialect = java
		case spec.dialect == either:
			spec.dialect = fileDialect
		}
		first := raw
		if spec.dialect != librdkafka || spec.form == word {
			raw, i = continued(raw, lines, i)
		}
		switch {
		case plainKey == "":
			v.value = raw
			s.noteUnread(v, words, document)
		case plainKey == key:
			v.decode(first, raw, spec.dialect)
			s.put(spec.name, v)
		case variableOrQuoted.MatchString(key):
			v.unquote(raw)
			s.addPrefixed(v, plainKey, scopeOf(prefix, document))
		default:
			v.decode(first, raw, spec.dialect)
			s.addPrefixed(v, plainKey, scopeOf(prefix, document))
		}
	}
}

func placeOf(path string, line int) string { return path + " line " + strconv.Itoa(line) }

func isComment(key string) bool {
	return strings.HasPrefix(key, "#") || strings.HasPrefix(key, "!") || strings.HasPrefix(key, ";") || strings.HasPrefix(key, "//")
}

// splitLine ends the key at =, : or a space, as Java does. It skips the shell's export.
func splitLine(line string) (key, raw string) {
	const spaces = " \t\f"
	line = strings.TrimLeft(line, spaces)
	line = strings.TrimLeft(strings.TrimPrefix(line, "export "), spaces)
	end := strings.IndexAny(line, "=:"+spaces)
	if end < 0 {
		return line, ""
	}
	raw = strings.TrimLeft(line[end:], spaces)
	if strings.HasPrefix(raw, "=") || strings.HasPrefix(raw, ":") {
		raw = strings.TrimLeft(raw[1:], spaces)
	}
	return line[:end], raw
}

var (
	// variableOrQuoted is the key of an environment variable, or one in quotes as in Flink's SQL.
	variableOrQuoted = regexp.MustCompile(`^(\w+|'.*'|".*")$`)
	inQuotes         = regexp.MustCompile(`^(?:'([^']*)'|"((?:[^"\\]|\\.)*)")\s*[,;]?\s*(?:#.*)?$`)
	shellEscapes     = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`, "\\`", "`")
)

// unquote reads a value as a shell or an .env file has it: as it stands, or in one pair of quotes.
func (v *setting) unquote(raw string) {
	v.value = strings.TrimSpace(raw)
	if parts := inQuotes.FindStringSubmatch(v.value); parts != nil {
		v.value = parts[1] + shellEscapes.Replace(parts[2])
	} else if strings.HasPrefix(v.value, `"`) || strings.HasPrefix(v.value, "'") {
		v.fault = "it is not in one pair of quotes on one line: write it so, or pass it with -X"
	}
}

// dialectOf tells whose file it is from the keys that only one client has.
func dialectOf(lines []string) dialect {
	seen := map[dialect]bool{}
	for _, line := range lines {
		key, _ := splitLine(line)
		seen[keys[key].dialect] = true
	}
	switch {
	case seen[java] == seen[librdkafka]:
		return either
	case seen[java]:
		return java
	default:
		return librdkafka
	}
}

// continued joins the lines that continue line i, and returns the index of the last.
func continued(raw string, lines []string, i int) (string, int) {
	var joined strings.Builder
	for (len(raw)-len(strings.TrimRight(raw, `\`)))%2 == 1 {
		joined.WriteString(raw[:len(raw)-1])
		if raw = ""; i+1 < len(lines) {
			i++
			raw = strings.TrimLeft(lines[i], " \t\f")
		}
	}
	return joined.String() + raw, i
}

// decode sets the value from its first line or its joined lines. Both clients trim it.
func (v *setting) decode(firstLine, joined string, d dialect) {
	literal := strings.TrimSpace(kcatEscapes.Replace(firstLine))
	if d == librdkafka && v.form != word {
		v.value = literal
		if v.form == secret && literal != strings.TrimSpace(firstLine) {
			v.caution = `the backslash before = or : is dropped, as kcat does: pass the value with -X to keep it`
		}
		return
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte("value=" + joined))
	if err == nil {
		v.value = strings.TrimSpace(parsed.GetString("value", ""))
	}
	switch {
	case d == either && v.form != word && v.value != literal:
		v.fault = "Java and librdkafka read its backslashes differently, and the file's keys do not show whose it is: " +
			"pass the value with -X, which takes it literally"
	case v.form == filePath && hasStrayBackslash(joined, `\:= #!`):
		v.fault = `a backslash starts an escape in a Java file: write the path with / or \\`
	case err != nil:
		v.fault = `\u needs four hex digits in a Java file: double a backslash that is meant`
	case hasStrayBackslash(joined, `\:= #!"'nrtf`):
		v.caution = droppedBackslash
	}
	if v.fault != "" {
		v.value = literal // so that the setting still counts as given
	}
}

const droppedBackslash = `a backslash is dropped, as Java does: write one that is meant as \\, or as \\\\ inside sasl.jaas.config`

func hasStrayBackslash(raw, escapable string) bool {
	for _, escape := range javaEscape.FindAllStringSubmatch(raw, -1) {
		if isUnicode := len(escape[1]) == len("u0000"); !isUnicode && !strings.Contains(escapable, escape[1]) {
			return true
		}
	}
	return false
}
